"""Where new configs come from: a list, or a model of the results so far."""
