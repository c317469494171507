"""Measurements of a segmented scan: white-matter parcels, lesions, Lampe's structures and coverage."""
