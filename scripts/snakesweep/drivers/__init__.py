"""What carries a sweep out: the core that all share, and Snakemake, clusters and Python."""
