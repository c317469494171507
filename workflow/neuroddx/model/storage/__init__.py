"""The stored model: plain JSON and arrays, as docs/model-format.md describes. Nothing in it can run."""
