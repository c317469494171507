"""The cohort's report and its figures."""
