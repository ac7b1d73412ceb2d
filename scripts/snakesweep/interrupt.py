"""One line for a Ctrl-C that comes before any handler is set. It imports nothing slow."""

import sys
from types import TracebackType

MESSAGE = "stopped by SIGINT before any run began."


def report_interrupt_plainly() -> None:
    usual = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        # An interrupt during an import can arrive as the cause of another error.
        causes = (error, error.__cause__, error.__context__)
        if any(isinstance(cause, KeyboardInterrupt) for cause in causes):
            print(f"error: {MESSAGE}", file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report
