"""The setting `sizes`: the bytes of files after a run."""

import os
import time
from collections.abc import Mapping

#: A file's times can be this coarse.
_TICK = 0.02

Stamp = list[tuple[int, int, int]]


class SizeReading:
    """Made just before the launch. A file that is then as it was is no result of the run.

    `built` says that a build may have written it, which makes it the config's all the same.
    """

    def __init__(self, paths: Mapping[str, str], built: bool) -> None:
        self._paths = paths
        self._before = {} if built else {name: _stamp(path) for name, path in paths.items()}
        newest = max((t for stamp in self._before.values() for _, t, _ in stamp), default=0)
        if 0 <= time.time() - newest / 1e9 < _TICK:
            time.sleep(_TICK)

    def read(self) -> tuple[dict[str, float], str]:
        """The sizes, and what to say of those that are missing."""
        sizes, faults = {}, []
        for name, path in self._paths.items():
            stamp = _stamp(path)
            if not os.path.exists(path):
                faults.append(f"there is no file {path} for the size '{name}'")
            elif stamp and stamp == self._before.get(name):
                faults.append(f"the run did not write {path}, so the size '{name}' is not its own")
            else:
                sizes[name] = float(sum(size for size, _, _ in stamp))
        return sizes, "; ".join(faults)


def _stamp(path: str) -> Stamp:
    """Of a file, or of every file in a folder."""
    below = [os.path.join(top, name) for top, _, names in os.walk(path) for name in names]
    stats = map(os.stat, filter(os.path.isfile, sorted(below) or [path]))
    return [(stat.st_size, stat.st_ctime_ns, stat.st_ino) for stat in stats]
