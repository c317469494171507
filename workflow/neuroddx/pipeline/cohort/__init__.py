"""The rules for the whole cohort, one module a rule, and what they share."""
