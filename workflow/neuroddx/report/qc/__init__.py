"""The picture from which a reader judges a scan's segmentation."""
