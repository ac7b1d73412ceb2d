"""Simulated annealing for a travelling-salesman tour of 150 fixed cities.

--move     how a tour is changed: this matters most
--heat     the first temperature, and
--cooling  the last one as a share of it: each is good only with the right other
--steps    how long it anneals
--log-every  how often progress is printed: this does nothing to the tour
"""

import argparse
import math
import random
import sys
import time

CITIES, STEPS = 150, 75_000


def anneal(distance: list[list[float]], options: argparse.Namespace) -> tuple[list[int], float]:
    rng = random.Random(options.seed)
    tour = list(range(CITIES))
    length = tour_length(tour, distance)
    temperature, factor = options.heat, options.cooling ** (1 / options.steps)
    for step in range(options.steps):
        i = 1 + int(rng.random() * (CITIES - 4))
        j = i + 2 + int(rng.random() * (CITIES - 3 - i))
        before, first, second = tour[i - 1 : i + 2]
        last_but_one, last, after = tour[j - 1 : j + 2]
        change = distance[before][last] + distance[first][after]
        change -= distance[before][first] + distance[last][after]
        if options.move == "swap":
            change += distance[last][second] + distance[last_but_one][first]
            change -= distance[first][second] + distance[last_but_one][last]
        if change < 0 or rng.random() < math.exp(-change / temperature):
            if options.move == "swap":
                tour[i], tour[j] = last, first
            else:
                tour[i : j + 1] = tour[j : i - 1 : -1]
            length += change
        temperature *= factor
        if step % options.log_every == 0:
            print(f"step {step}: length {length:.3f}")
    return tour, length


def tour_length(tour: list[int], distance: list[list[float]]) -> float:
    return sum(distance[tour[i - 1]][tour[i]] for i in range(len(tour)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Anneal a travelling-salesman tour.")
    parser.add_argument("--move", choices=["reverse", "swap"], default="reverse")
    parser.add_argument("--heat", type=float, default=0.1)
    parser.add_argument("--cooling", type=float, default=0.01)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--log-every", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=None)
    options = parser.parse_args()

    places = random.Random(0)
    cities = [(places.random(), places.random()) for _ in range(CITIES)]
    distance = [[math.dist(a, b) for b in cities] for a in cities]
    began = time.perf_counter()
    tour, length = anneal(distance, options)
    elapsed = time.perf_counter() - began

    visits_all = sorted(tour) == list(range(CITIES))
    correct = visits_all and math.isclose(length, tour_length(tour, distance))
    print(f"best tour length: {length:.4f}")
    print(f"tour is {'valid' if correct else 'BROKEN'}")
    print(f"#TUNE elapsed={elapsed:.6f} score={length:.4f} correct={correct:d}", file=sys.stderr)


if __name__ == "__main__":
    main()
