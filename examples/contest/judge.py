"""Print the score of the answer on stdin, or exit 1 if it is illegal: python3 judge.py CASE"""

import sys


def main(path: str) -> None:
    with open(path) as case:
        (most_weight, most_volume), *parcels = ([*map(int, line.split())] for line in case)
    chosen = [int(word) for word in sys.stdin.read().split()]
    if len(set(chosen)) < len(chosen) or not all(0 <= one < len(parcels) for one in chosen):
        sys.exit("A parcel is loaded twice, or does not exist.")
    value, weight, volume = (sum(parcels[one][column] for one in chosen) for column in range(3))
    if weight > most_weight or volume > most_volume:
        sys.exit("The van is overloaded.")
    print(f"Score = {value}")


if __name__ == "__main__":
    main(sys.argv[1])
