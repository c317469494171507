"""Multi-atlas segmentation after MALPEM; `multi_atlas.segment` runs the steps in order."""
