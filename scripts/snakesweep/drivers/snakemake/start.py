"""The `snakemake` command, but that a Ctrl-C while it loads gives one line."""

from snakesweep.interrupt import report_interrupt_plainly

if __name__ == "__main__":
    report_interrupt_plainly()

    from snakemake.cli import main

    main()
