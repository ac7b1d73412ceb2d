"""What a sweep talks about: configs, runs, rows and objectives. Standard library only."""
