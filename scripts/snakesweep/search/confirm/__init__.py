"""The confirmation stage: fresh runs choose the winner, and further ones measure it."""
