"""Opening, resuming and writing a round."""
