"""The rules for one scan, as `pipeline.steps` declares them. One module a rule."""
