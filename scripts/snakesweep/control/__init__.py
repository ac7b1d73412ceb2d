"""The loop that joins planning, the round and the back ends, and the deadline."""
