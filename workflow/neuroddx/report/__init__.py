"""Figures and pages: for the cohort, for one person, for QC, and a saved model's card."""
