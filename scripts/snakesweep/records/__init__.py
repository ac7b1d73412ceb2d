"""What a sweep talks about: configs, runs and objectives. Standard library only."""
