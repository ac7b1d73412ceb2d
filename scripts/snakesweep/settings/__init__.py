"""Loading and checking what the user asked for."""
