"""What a round's confirmation stage is asked to do, and how far it has got."""

from typing import NamedTuple


class ConfirmLimit(NamedTuple):
    """The setting `confirm`. With neither field set, it is `true`."""

    #: Of `elapse`; without one, of all runs.
    share: float | None = None
    #: The most fresh runs for each finalist.
    runs: int | None = None
    #: `confirm: false`, in a sweep that simplifies its winner.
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
    #: For each change that is needed: its name, a config with it, and the same one without.
    worths: tuple[tuple[str, str, str], ...] = ()
    done: bool = False
    cut_short: bool = False
    #: The changes, the most valuable first as the search's model sees them.
    ranked: tuple[str, ...] = ()


class Confirmation(NamedTuple):
    """The content of confirmation.json. Fresh runs are told apart by their repetition numbers.

    Those from `pick_from` on choose among the finalists. Those from `estimate_from` on measure the
    one that was chosen, so its figures owe nothing to the luck that had it chosen.
    """

    #: A digest of the search's rows. When those change, this confirmation is void.
    basis: str
    limit: str
    #: The runs from this repetition on count towards the limit.
    counted_from: int
    pick_from: int
    leader: str
    finalists: tuple[str, ...] = ()
    #: The finalists that are still being compared, and those that were shown to be worse.
    contenders: tuple[str, ...] = ()
    worse: tuple[str, ...] = ()
    #: How many runs each contender has had, and how many the leader and the baseline are to have.
    pick_blocks: int = 0
    estimate_blocks: int = 0
    estimate_from: int | None = None
    done: bool = False
    #: The finalists whose fresh runs missed `require`.
    over_limit: tuple[str, ...] = ()
    #: How often the gain has been or will be judged, if it may get more runs after that. Else 0.
    looks: int = 0
    #: The instances that are measured, if the others cannot change the result.
    instances: tuple[str, ...] = ()
    simplification: Simplification | None = None

    def alpha(self, total: float) -> float:
        """The present look's part of the chance of a miss. All parts add up to under `total`."""
        return 0.6 * total / self.looks**2 if self.looks else total
