"""Before segmentation: conforming, FLAIR alignment, bias correction, stripping and intensity scales."""
