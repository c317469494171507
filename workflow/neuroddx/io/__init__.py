"""Read and write images, tables, transforms and records, and call external programs."""
