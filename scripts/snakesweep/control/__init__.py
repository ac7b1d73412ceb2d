"""The core of a round, and the controller that runs commands for it before the deadline."""
