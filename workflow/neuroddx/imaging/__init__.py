"""From a scan to its measurements, on images in memory: no files and no settings."""
