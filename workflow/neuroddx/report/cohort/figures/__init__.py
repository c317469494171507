"""The cohort's figures, one module for each kind."""
