"""What to run next. No file, clock or engine is touched here: time comes in as an argument."""
