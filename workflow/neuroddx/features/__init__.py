"""From measurements to features: scanner regression, grading, scaling, and norms for centiles."""
