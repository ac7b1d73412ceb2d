"""`python -m snakesweep`."""

from snakesweep.cli.main import main

main()
