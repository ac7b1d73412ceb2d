"""The one order in which all configs of a race meet the instances."""

from collections import Counter
from collections.abc import Callable, Iterator

from snakesweep.planning.standings import Standings

#: New configs start on this many instances, chosen from the first so many.
_ENTRIES, _ENTRIES_FROM = 4, 16


class InstanceOrder:
    """The seeded order, but that an instance too slow for the time at hand is put off to the end.

    A resumed round goes on with the instances that the most configs have met.
    """

    def __init__(self, standings: Standings) -> None:
        met = Counter(
            name for runs in standings.runs.values() for name in {run.instance for run in runs}
        )
        bounded = (run.instance for runs in standings.bounds.values() for run in runs)
        self.put_off = dict.fromkeys(name for name in bounded if name and name not in met)
        seeded = [name for name in standings.policy.instances if name not in self.put_off]
        self._sequence = sorted(seeded, key=lambda name: -met[name])
        self._sequence += self.put_off
        self._moved: set[int] = set()
        self._cursors: dict[str, int] = {}
        #: The instances on which some run has ended by itself.
        self.met = set(met)
        self._standings = standings
        #: See `entry`; and how many instances they were chosen from.
        self._entries: list[str] = []
        self._known = 0

    def entry(self, turn: int) -> list[str]:
        """Where a search's new config starts: in turn, on a few instances that are fairly quick."""
        best = self._standings.best
        if best and self._known < min(len(best.instances), _ENTRIES_FROM):
            walls = {run.instance: run.wall for run in self._standings.runs[best.id].values()}
            names = sorted(best.instances[:_ENTRIES_FROM], key=walls.__getitem__)
            self._known, first = len(names), len(names) // 4
            self._entries = names[first : first + min(_ENTRIES, (len(names) + 2) // 3)]
        return [self._entries[turn % len(self._entries)]] if self._entries else []

    def may_put_off(self, instance: str) -> bool:
        return instance not in self.met and instance not in self.put_off

    def move_to_end(self, instance: str) -> None:
        self.put_off[instance] = None
        self._moved.add(self._sequence.index(instance))
        self._sequence.append(instance)

    def remaining(self, config_id: str, is_done: Callable[[str], bool]) -> Iterator[str]:
        start = self._cursors.get(config_id, 0)
        for place in range(start, len(self._sequence)):
            if place not in self._moved and not is_done(self._sequence[place]):
                yield self._sequence[place]
            elif place == self._cursors.get(config_id, 0):
                self._cursors[config_id] = place + 1
