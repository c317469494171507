"""Train one model on a whole cohort, store it, and predict new patients with it."""
