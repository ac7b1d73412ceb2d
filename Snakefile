# `snakemake --cores N` sweeps config/config.yaml.


include: "workflow/Snakefile"


rule run_sweep:
    input:
        rules.sweep_all.input,
