"""Cross-validation: its splits and experiments, the work done in each fold, and the tables of results."""
