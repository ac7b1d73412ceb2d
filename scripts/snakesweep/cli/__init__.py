"""The `snakesweep` command. Each command imports what it needs only when it runs."""

from snakesweep.interrupt import report_interrupt_plainly

report_interrupt_plainly()
