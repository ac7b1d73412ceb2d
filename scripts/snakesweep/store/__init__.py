"""The files of a round and of the incumbent."""
