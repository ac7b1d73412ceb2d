# Snakemake loads this profile by itself. Without it a sweep starts a little later, and gives the
# same results.

# Spares the search for an ILP solver. A sweep needs the greedy scheduler's strict priorities.
scheduler: greedy
# Snakemake's markers are no measurements, so one left by a kill is never worth asking about.
rerun-incomplete: true
