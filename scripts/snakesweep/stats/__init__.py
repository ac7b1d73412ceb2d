"""From runs to figures: folding, ranking, and the test behind every claim."""
