"""The rules that come before any scan is read. One module a rule."""
