"""The one race over configs and blocks, and the search stage that uses it."""
