"""Opening, resuming and writing a round; and the core that every driver asks and tells."""
