"""The numerical methods beneath the estimators, on plain arrays."""
