"""Write the contest's cases to cases/: python3 make_cases.py [COUNT]

A case is a van and some parcels. Its first line has the weight and the volume that the van takes.
Each further line has a parcel's value, weight and volume.
"""

import random
import sys
from pathlib import Path


def case(rng: random.Random) -> str:
    sizes = [(rng.randint(1, 100), rng.randint(1, 100)) for _ in range(rng.randint(50, 400))]
    room = (round(rng.uniform(0.1, 0.3) * sum(column)) for column in zip(*sizes, strict=True))
    rows = [room, *((rng.randint(1, 100) + sum(size) // 4, *size) for size in sizes)]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def main(count: int = 100) -> None:
    folder = Path("cases")
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:04d}.txt").write_text(case(random.Random(number)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
