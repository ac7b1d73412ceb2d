# Generated from settings/declaration.py by: python -m snakesweep.settings.schema
$schema: https://json-schema.org/draft/2020-12/schema
title: snakesweep settings
description: 'These are the values after their text is read: 30m is 1800 by then.'
type: object
additionalProperties: false
properties:
  search:
    enum: [adaptive, grid, lhs, random]
    description: How configs are drawn from the space. It takes grid or lhs or random or adaptive.
    default: grid
  samples: {type: integer, minimum: 1, maximum: 1000000, description: 'How many distinct configs. It takes
      a whole number from 1 up. The limit is 1,000,000.'}
  seed: {type: integer, minimum: 0, description: 'Seeds the configs, and the order of runs and instances.
      It takes a whole number from 0 up.', default: 0}
  elapse:
    anyOf:
    - {type: number, minimum: 0}
    - {type: string, pattern: ^allocation$}
    description: 'When the whole sweep must be done, from now: 90, 30m, 2h. It takes a duration, such
      as 90, 90s, 30m, 2h or 01:30:00, or the word allocation.'
  max_runs: {type: integer, minimum: 1, description: The most runs that the round may make. It takes a
      whole number from 1 up.}
  margin: {type: number, minimum: 0, description: 'Seconds before the deadline at which runs are stopped.
      It takes a duration, such as 2 or 1m.', default: 2.0}
  warmup: {type: integer, minimum: 0, maximum: 1000, description: Discarded runs before each repetition.
      It takes a whole number from 0 to 1000., default: 0}
  agree:
    type: array
    items: {type: string}
    description: 'What must equal the baseline''s: stdout, exit_code or a metric. It takes stdout, exit_code,
      a metric, or a list of these.'
  per_instance: {type: boolean, description: Each instance gets a winner of its own. It takes true or
      false., default: false}
  exclusive: {type: boolean, description: One run at a time. It takes true or false., default: false}
  pin: {type: boolean, description: CPUs of its own for each run. It takes true or false., default: false}
  memory: {type: integer, minimum: 33554432, description: 'The most memory that a run may hold. It takes
      a size of at least 32M, with its unit, such as 512M or 2G.'}
  conda: {type: string, description: 'The runs'' conda environment. It takes the path of an environment''s
      .yaml file, or its name.'}
  pack: {type: number, exclusiveMinimum: 0, description: 'How long a cluster job takes on further runs.
      It takes a duration above 0, such as 90, 90s, 30m, 2h or 01:30:00.'}
  round: {type: string, pattern: '^(?!latest$)\w[\w .+-]{0,99}$', description: 'The round''s name, or
      ''new''. Default: resume the latest. It takes new, or a name other than latest, made of letters,
      digits, dots and dashes.'}
  configs: {type: string, description: The table of configs. It takes the path of a configs.tsv.}
  space:
    anyOf:
    - {type: string}
    - {type: object}
    description: The parameters and their values. It takes the path of a YAML file, of a space.tsv or
      of irace's parameters.txt, or a mapping from parameter names to their values.
  constraints:
    type: array
    items: {type: string}
    description: What every config satisfies. It takes a list of expressions, such as a * b <= 1024.
  baseline:
    anyOf:
    - {type: string}
    - {type: object}
    description: The config that you use today. It takes a config's id, or a mapping from parameter names
      to values.
  start:
    anyOf:
    - {type: string}
    - {type: object}
    - type: array
      items:
        anyOf:
        - {type: string}
        - {type: object}
    description: Configs to try first. It takes a mapping from parameter names to values, a round, or
      a list of these.
  fidelity: {type: object, description: 'Cheap levels to try first. It takes a name and its levels, the
      cheapest first, such as {epochs: [3, 9, 27]}.'}
  instances:
    anyOf:
    - {type: string}
    - {type: array}
    - {type: object}
    description: 'The inputs of each config. It takes a glob, a folder, a list, {file: list.txt}, {range:
      [0, 99]} or {values: [a, b]}.'
  test_instances:
    anyOf:
    - {type: string}
    - {type: array}
    - {type: object}
    description: 'Inputs for the winner and the baseline only. It takes a glob, a folder, a list, {file:
      list.txt}, {range: [0, 99]} or {values: [a, b]}.'
  rep: {type: integer, minimum: 1, maximum: 10000, description: 'Repetitions of each config. It takes
      a whole number from 1 up. The limit is 10,000.', default: 1}
  omp: {type: integer, minimum: 1, description: Threads of each rank. It takes a whole number from 1 up.,
    default: 1}
  ranks: {type: integer, minimum: 1, description: MPI ranks. It takes a whole number from 1 up., default: 1}
  target: {type: string, description: A label for the rows. It takes a label.}
  command:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: The program and its fixed arguments. It takes a line of text or a list of words; quote
      it if it starts with a brace.
  args:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: The arguments of a config. It takes a line of text or a list of words; quote it if it
      starts with a brace.
  style: {type: string, description: 'How a parameter becomes arguments. It takes text in quotes, such
      as "--{name}={value}".', default: '--{name} {value}'}
  launcher:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: Words before the program, such as 'srun -n {ranks}'. It takes a line of text or a list
      of words; quote it if it starts with a brace.
  bin: {type: string, description: The program's name. It takes a program's name or path.}
  bindir: {type: string, description: Where the programs of the bin column are. It takes the path of a
      folder.}
  bin_template:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: The program as a template, such as 'build/{bin}'. It takes a line of text or a list of
      words; quote it if it starts with a brace.
  env:
    type: object
    propertyNames: {pattern: '^[^=\s]+$'}
    additionalProperties: {type: string}
    description: Variables of each run. It takes a mapping from variable names to text; quote text that
      starts with a brace.
  stdin: {type: string, description: A file that every run reads. It takes the path of a file.}
  files:
    type: object
    additionalProperties: {type: string}
    description: Input files that are filled for each run. It takes a mapping from file names to the paths
      of their templates.
  cwd: {type: string, description: 'Where the program runs. It takes the path of a folder, or "{run_dir}"
      with the quotes.', default: .}
  build:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: An untimed command, run once for each distinct rendering. It takes a line of text or
      a list of words; quote it if it starts with a brace.
  prepare:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: An untimed command before each run. It takes a line of text or a list of words; quote
      it if it starts with a brace.
  service: {$ref: '#/$defs/ServiceCommands', description: 'A server for the run to talk to. It takes two
      commands, as in {start: ''server --port {port}'', ready: ''ping {port}''}.'}
  inputs:
    type: array
    items: {type: string}
    description: Further files that a result depends on. It takes a list of files or folders.
  freeze:
    type: array
    items: {type: string}
    description: Files that are copied into the round. It takes a list of files or folders.
  timeout: {type: number, exclusiveMinimum: 0, description: 'Kill one run after this. Default: the budget.
      It takes a duration above 0, such as 90, 90s, 30m, 2h or 01:30:00.'}
  measure:
    anyOf:
    - {type: string}
    - type: object
      additionalProperties: {type: string}
    description: 'How a run''s figures are read: tune-line, wall, json:PATH, file:PATH or a benchmark
      tool. It takes tune-line, wall, json:PATH, file:PATH or {kind: regex, score: ''PATTERN''}.'
    default: tune-line
  check:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: An untimed command that fails if a run was incorrect. It takes a line of text or a list
      of words; quote it if it starts with a brace.
  judge:
    anyOf:
    - {type: string}
    - type: array
      items: {type: string}
    description: An untimed command that scores the program's stdout. It takes a line of text or a list
      of words; quote it if it starts with a brace.
  ok_exit:
    type: array
    items: {type: integer, minimum: 0, maximum: 255}
    minItems: 1
    description: The exit codes that mean success. It takes a list of exit codes from 0 to 255, such as
      [10, 20].
    default: [0]
  sizes:
    type: object
    additionalProperties: {type: string}
    description: Files whose sizes are metrics. It takes a mapping from metric names to paths; quote a
      path that starts with a brace.
  objective: {type: string, description: 'What is best: max-score, min-score, min-elapsed, score-per-sec,
      min:METRIC or max:METRIC. It takes max-score, min-elapsed, score-per-sec, min-score, min:METRIC
      or max:METRIC.', default: max-score}
  require:
    type: array
    items: {type: string}
    description: Limits that a winner must meet. It takes a list of comparisons of metrics, such as maxrss_mb
      <= 512.
  tradeoff:
    type: array
    items: {type: string}
    description: Objectives whose front is wanted. It takes a list of objectives, such as [min:elapsed,
      min:size].
  fold:
    enum: [mean, median, representative]
    description: How the figures of repetitions become one. It takes mean or median or representative.
  aggregate:
    enum: [geomean, mean, median, worst]
    description: How the figures of instances, or of a suite's benchmarks, become one. It takes mean or
      geomean or median or worst.
    default: mean
  penalty:
    anyOf:
    - {type: number}
    - {type: string, pattern: '^[1-9]\d{0,5}(\.\d+)? ?x$'}
    description: What a failed run counts as. It takes a multiple of timeout, such as 10x, or a number
      in the objective's units.
  tolerance: {type: string, pattern: '^(0|(\d{1,3}(\.\d+)?|\.\d+) ?%)$', description: 'The smallest difference
      that matters. It takes a share with its percent sign, such as 5%.'}
  budget: {type: number, exclusiveMinimum: 0, description: 'Time planned for one run. Default: the timeout.
      It takes a duration above 0, such as 90, 90s, 30m, 2h or 01:30:00.'}
  cutoff:
    enum: [fill, strict]
    description: Whether the budget or the times seen decide if a config still fits. It takes strict or
      fill.
  order:
    enum: [interleaved, table]
    description: Whether a config's repetitions run together. It takes table or interleaved.
  race: {type: boolean, description: Give further runs only to configs that could still win. It takes
      true or false.}
  confirm:
    anyOf:
    - {type: boolean}
    - {type: integer, minimum: 2, maximum: 10000}
    - {type: string, pattern: '^([1-9]|[1-8]\d|90)(\.\d+)? ?%$'}
    description: Fresh runs that pick and measure the winner. It takes true, false, a share of the deadline
      from 1% to 90%, or from 2 to 10000 runs for each finalist.
  simplify: {type: boolean, description: Take back the winner's changes that do not matter. It takes true
      or false.}
  retry:
    type: array
    items:
      enum: [build-failed, capped, failed, incorrect, invalid-config, killed-or-incomplete, missing-bin,
        no-measurement, ok, out-of-memory, over-limit, raced, timeout]
    description: The notes values to measure again. It takes a list of notes values, such as [failed].
  keep:
    enum: [all, logs]
    description: What is kept of a good run. It takes all or logs.
    default: all
  sweep_out: {type: string, description: Where rounds go. It takes the path of a folder., default: sweeps}
  state: {type: string, description: Where the incumbent goes. It takes the path of a folder., default: state}
  deadline:
    anyOf:
    - {type: number, minimum: 0}
    - {type: string, pattern: ^allocation$}
    description: 'When the whole sweep must be done, from now: 90, 30m, 2h. It takes a duration, such
      as 90, 90s, 30m, 2h or 01:30:00, or the word allocation.'
$defs:
  ServiceCommands:
    title: ServiceCommands
    type: object
    properties:
      start:
        anyOf:
        - {type: string}
        - type: array
          items: {type: string}
      ready:
        anyOf:
        - {type: string}
        - type: array
          items: {type: string}
        default: ''
    required: [start]
    additionalProperties: false
