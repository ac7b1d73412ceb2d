"""The files: rounds, configs.tsv, results.csv, snapshots and the incumbent."""
