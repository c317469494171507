"""Choose, fetch and prepare the atlases."""
