"""From T1 and FLAIR scans to a differential diagnosis of dementia. For research use only."""

__version__ = "0.3.0"
