"""Plan a run, and do each of its rules. Only this package reads and writes the output folder."""
