"""Automatic quality control of a scan."""
