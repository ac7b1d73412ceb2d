"""Whether a round's sweep is running, and asking it to stop."""

from snakesweep.ledger import files
from snakesweep.ledger.rounds import Round

#: What `snakesweep stop` asks for: to confirm the winner first, or not.
AFTER_CONFIRMATION, NOW = "after-confirmation", "now"


def is_alive(round_: Round) -> bool:
    return files.is_locked(round_.lock)


def request_stop(round_: Round, when: str) -> None:
    files.write_atomic(round_.path / ".stop", when)


def stop_request(round_: Round) -> str | None:
    return files.tail(round_.path / ".stop") or None


def clear_stop(round_: Round) -> None:
    (round_.path / ".stop").unlink(missing_ok=True)
