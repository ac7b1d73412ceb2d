#!/bin/sh
#SBATCH --nodes=2
#SBATCH --ntasks=2
#SBATCH --time=5
# Submit from this folder, with snakesweep on PATH: sbatch sweep.sbatch
# The margin leaves the reports time to be written before Slurm ends the job.
exec snakesweep sweep --configfile sweep.yaml --cores "$SLURM_NTASKS" \
    --deadline allocation --config margin=15
