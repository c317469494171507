"""The rules for one split of cross-validation. One module a rule."""
