"""Every stated limit of size. docs/limits.md lists them."""

MIB = 1 << 20

CONFIGS = 1_000_000
REPETITIONS = 10_000
INSTANCES = 100_000
#: Instances under `per_instance`.
OWN_WINNERS = 500
PARAMETERS = 1_000
#: Points of a grid before its constraints thin it.
GRID_POINTS = 5_000_000
TABLE_BYTES = 256 * MIB
SETTINGS_BYTES = 4 * MIB
#: Of the settings with their YAML aliases written out.
SETTINGS_VALUES = 1_000_000
SETTINGS_DEPTH = 32
FROZEN_BYTES = 16 * 1024 * MIB
#: Of `memory`. Less would be exceeded by the process that launches a run.
LEAST_MEMORY = 32 * MIB
RESULT_FILE_BYTES = 256 * MIB
#: Of a longer stdout or stderr, this much of the start and of the end is stored.
OUTPUT_HEAD_BYTES = 16 * MIB
OUTPUT_TAIL_BYTES = 4 * MIB
#: In place of that start, for a stdout that a judge is to read.
JUDGED_HEAD_BYTES = 1024 * MIB
#: What `keep: logs` leaves of each.
KEPT_TAIL_BYTES = 4096
#: The longest `#TUNE` line or pattern match, in characters.
MATCH_LENGTH = 65_536
#: CPU time for one pattern on one block of output, which is some 300,000 characters.
MATCH_SECONDS = 2.0
EXTRA_METRICS = 100
#: The benchmarks of one run of a suite, and the characters that are kept of a name.
BENCHMARKS, BENCHMARK_NAME = 10_000, 1_000
TRADED = 6
TRIED_INPUT_BYTES = 256 * MIB
HEATMAPS = 120
HEATMAP_CELLS = 2_500
#: Pairs are examined among this many axes, the most important ones.
PAIRED_AXES = 40
