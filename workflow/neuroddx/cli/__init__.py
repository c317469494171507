"""The `neuroddx` command: one module a command. Their imports are lazy, so that `--help` answers at once."""
