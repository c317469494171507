"""Checks of what a classifier relies on: confounds, and the features that LIME finds."""
