"""Which parameters mattered: axes, their effects, shares of the variance, and drift."""
