"""`per_instance`: one search for all instances, a short table of winners, and their proof."""
