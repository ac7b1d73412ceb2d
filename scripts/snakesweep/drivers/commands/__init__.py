"""A sweep of commands: the controller that runs them for the core, before the deadline."""
