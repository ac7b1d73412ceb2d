"""Read a case on stdin, and print the parcels to load: python3 load_van.py MIX POWER

It takes parcels greedily, by value / size ** POWER. MIX is the part of the size that is weight;
the rest is volume.
"""

import sys


def main(mix: float, power: float) -> None:
    (weight_left, volume_left), *parcels = ([*map(int, line.split())] for line in sys.stdin)
    merits = [
        value / (mix * weight / weight_left + (1 - mix) * volume / volume_left) ** power
        for value, weight, volume in parcels
    ]
    for number in sorted(range(len(parcels)), key=lambda number: -merits[number]):
        _, weight, volume = parcels[number]
        if weight <= weight_left and volume <= volume_left:
            weight_left, volume_left = weight_left - weight, volume_left - volume
            print(number)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
