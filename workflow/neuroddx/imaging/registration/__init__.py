"""Affine and B-spline registration by local correlation."""
