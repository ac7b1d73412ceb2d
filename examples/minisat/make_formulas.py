"""Write random 3-SAT formulas to formulas/: python3 make_formulas.py [COUNT [VARIABLES]]"""

import random
import sys
from pathlib import Path

#: At this ratio about half of the formulas can be satisfied, and they are at their hardest.
CLAUSES_PER_VARIABLE = 4.26


def formula(rng: random.Random, variables: int) -> str:
    clauses = round(CLAUSES_PER_VARIABLE * variables)
    lines = [f"p cnf {variables} {clauses}"]
    for _ in range(clauses):
        chosen = rng.sample(range(1, variables + 1), 3)
        lines.append(" ".join(str(rng.choice([-1, 1]) * one) for one in chosen) + " 0")
    return "\n".join(lines) + "\n"


def main(count: int = 120, variables: int = 180) -> None:
    folder = Path("formulas")
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:03d}.cnf").write_text(formula(random.Random(number), variables))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
