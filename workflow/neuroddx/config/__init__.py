"""Settings, and the subject table or BIDS folder that they name."""
