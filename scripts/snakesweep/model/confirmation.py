"""What a round's confirmation stage is asked to do, and how far it has got."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class ConfirmLimit(NamedTuple):
    """The setting `confirm`. With neither field set, it is `true`."""

    #: Of the deadline; without one, of all runs.
    share: float | None = None
    #: The most fresh runs for each finalist.
    runs: int | None = None
    #: `confirm: false`, in a sweep that simplifies its winner or has held-out instances.
    is_off: bool = False

    @property
    def text(self) -> str:
        if self.is_off:
            return "false"
        return f"{100 * self.share:g}%" if self.share else str(self.runs or "true")


class Simplification(NamedTuple):
    """How far the leader's changes from the baseline have been taken back."""

    #: The leader, and the config with the fewest changes that has kept its gain so far.
    fuller: str
    simple: str
    first_rep: int
    #: The changes that could not be taken back.
    needed: tuple[str, ...] = ()
    done: bool = False
    cut_short: bool = False
    #: The changes, the most valuable first as the search's model sees them.
    ranked: tuple[str, ...] = ()


class Confirmation(NamedTuple):
    """The content of confirmation.json. Its runs are told apart by their repetition numbers.

    Those from `pick_from` on choose among the finalists. Those from `estimate_from` on are fresh:
    they have no part in any choice of a config, and so can prove something of it.
    """

    #: A digest of the search's rows, for which the leader was chosen. Empty once they have changed.
    basis: str
    limit: str
    #: The runs from this repetition on count towards the limit.
    counted_from: int
    pick_from: int
    #: The config that is being proved. It is the baseline if no other is left.
    leader: str
    finalists: tuple[str, ...] = ()
    #: The finalists that could still be the best, in the order in which they get their turn.
    contenders: tuple[str, ...] = ()
    estimate_from: int | None = None
    done: bool = False
    simplification: Simplification | None = None
    #: Every config that the round has tried to prove, in order. They share its chance of error.
    candidates: tuple[str, ...] = ()
    #: The fresh repetitions before this choosing: from each first number up to the second.
    earlier_fresh: tuple[tuple[int, int], ...] = ()
    #: Under `per_instance`: each instance's own `leader`, and its own `candidates`.
    winners: Mapping[str, str] = {}
    tried: Mapping[str, Sequence[str]] = {}

    @classmethod
    def after(
        cls, before: "Confirmation | None", basis: str, limit: str, rep: int, leader: str
    ) -> "Confirmation":
        """For a new choice from repetition `rep` on. Fresh runs stay so, and turns stay taken."""
        record = cls(basis, limit, rep, rep, leader)
        if not before:
            return record
        fresh = before.earlier_fresh
        if before.estimate_from is not None:
            fresh += ((before.estimate_from, rep),)
        return record._replace(
            candidates=before.candidates, earlier_fresh=fresh, tried=before.tried
        )

    @property
    def is_outdated(self) -> bool:
        """Whether the search's rows have changed since the leader was chosen."""
        return not self.basis

    @property
    def has_set_length(self) -> bool:
        """Whether the setting `confirm` fixes the number of runs, or their share."""
        return self.limit != ConfirmLimit().text

    def is_fresh(self, rep: int) -> bool:
        if self.estimate_from is not None and rep >= self.estimate_from:
            return True
        return any(first <= rep < end for first, end in self.earlier_fresh)

    def outdated(self) -> "Confirmation":
        """For a search that has gone on: the choice is void, but fresh runs stay fresh."""
        return self._replace(basis="", contenders=(), done=False, simplification=None)
