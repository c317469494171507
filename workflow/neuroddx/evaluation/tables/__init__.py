"""The tables of results. Each function makes the table of its own name."""
