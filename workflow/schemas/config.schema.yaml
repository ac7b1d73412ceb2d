$schema: https://json-schema.org/draft/2020-12/schema
title: snakesweep settings
description: >-
  config/README.md explains each setting. Values are read as typed and then converted to the type
  given here; `format: duration` takes seconds, 90s, 30m, 2h or 01:30:00.
type: object
additionalProperties: false
properties:
  configs: {type: string, description: "the path of a configs.tsv"}
  space:
    type: [string, object]
    description: "the path of a YAML file, of a space.tsv or of irace's parameters.txt, or a mapping from parameter names to their values"
  constraints:
    type: array
    items: {type: string}
    description: "a list of expressions, such as a * b <= 1024"
  search: {enum: [grid, lhs, random, adaptive]}
  samples: {type: integer, minimum: 1, description: "a whole number of configs, from 1 up"}
  seed: {type: integer, minimum: 0, description: "a whole number from 0 up"}
  args: &template
    type: [string, array]
    items: {type: string}
    description: "a line of text or a list of words; quote it if it starts with a brace"
  style: {type: string, description: 'text in quotes, such as "--{name}={value}"'}
  rep: &count {type: integer, minimum: 1, description: "a whole number from 1 up"}
  omp: *count
  ranks: *count
  target: {type: string, description: "a label"}
  bin: {type: string, description: "a program's name or path"}
  command: *template
  launcher: *template
  bin_template: *template
  bindir: &folder {type: string, description: "the path of a folder"}
  env:
    type: object
    propertyNames: {pattern: "^[^=\\s]+$"}
    additionalProperties: {type: string}
    description: "a mapping from variable names to text; quote text that starts with a brace"
  stdin: {type: string, description: "the path of a file"}
  build: *template
  check: *template
  prepare: *template
  service:
    type: object
    required: [start]
    additionalProperties: false
    properties: {start: *template, ready: *template}
    description: "two commands, as in {start: 'server --port {port}', ready: 'ping {port}'}"
  warmup: {type: integer, minimum: 0, maximum: 1000, description: "a whole number from 0 to 1000"}
  measure:
    type: [string, object]
    additionalProperties: {type: string}
    description: "tune-line, wall, json:PATH, file:PATH or {kind: regex, score: 'PATTERN'}"
  objective:
    type: string
    format: objectives
    description: "max-score, min-elapsed, score-per-sec, min-score, min:METRIC or max:METRIC"
  tradeoff:
    type: array
    format: objectives
    items: {type: string}
    description: "a list of objectives, such as [min:elapsed, min:size]"
  require:
    type: array
    items: {type: string}
    description: "a list of comparisons of metrics, such as maxrss_mb <= 512"
  sizes:
    type: object
    additionalProperties: {type: string}
    description: "a mapping from metric names to paths; quote a path that starts with a brace"
  start:
    type: [string, object, array]
    items: {type: [string, object]}
    description: "a mapping from parameter names to values, a round, or a list of these"
  instances: &instances
    type: [string, array, object]
    description: "a glob, a folder, a list, {file: list.txt}, {range: [0, 99]} or {values: [a, b]}"
  test_instances: *instances
  aggregate: {enum: [mean, geomean, median, worst]}
  penalty:
    type: [number, string]
    format: penalty
    pattern: "^[1-9]\\d{0,5}(\\.\\d+)? ?x$"
    description: "a multiple of timeout, such as 10x, or a number in the objective's units"
  ok_exit:
    type: array
    minItems: 1
    items: {type: integer, minimum: 0, maximum: 255}
    description: "a list of exit codes from 0 to 255, such as [10, 20]"
  judge: *template
  fold: {enum: [mean, median, representative]}
  order: {enum: [table, interleaved]}
  tolerance:
    type: string
    pattern: "^(0|(\\d{1,3}(\\.\\d+)?|\\.\\d+) ?%)$"
    description: "a share with its percent sign, such as 5%"
  confirm:
    type: [boolean, integer, string]
    pattern: "^([1-9]|[1-8]\\d|90)(\\.\\d+)? ?%$"
    maximum: 10000
    not: {const: 1}
    description: "true, false, a share of the deadline from 1% to 90%, or from 2 to 10000 runs for each finalist"
  budget: &duration
    type: number
    format: duration
    exclusiveMinimum: 0
    description: "a duration above 0, such as 90, 90s, 30m, 2h or 01:30:00"
  timeout: *duration
  deadline: &deadline
    type: [number, string]
    format: duration
    minimum: 0
    pattern: "^allocation$"
    description: "a duration, such as 90, 90s, 30m, 2h or 01:30:00, or the word allocation"
  elapse: *deadline
  margin: {type: number, format: duration, minimum: 0, description: "a duration, such as 2 or 1m"}
  cutoff: {enum: [strict, fill]}
  race: &switch {type: boolean, description: "true or false"}
  simplify: *switch
  fidelity:
    type: object
    description: "a name and its levels, the cheapest first, such as {epochs: [3, 9, 27]}"
  exclusive: *switch
  pin: *switch
  memory:
    type: integer
    format: size
    minimum: 33554432
    description: "a size of at least 32M, with its unit, such as 512M or 2G"
  freeze: {type: array, items: {type: string}, description: "a list of files or folders"}
  conda: {type: string, description: "the path of an environment's .yaml file, or its name"}
  pack: *duration
  baseline:
    type: [string, object]
    description: "a config's id, or a mapping from parameter names to values"
  inputs: {type: array, items: {type: string}, description: "a list of files or folders"}
  retry:
    type: array
    items:
      enum: [ok, incorrect, failed, timeout, killed-or-incomplete, missing-bin, invalid-config,
        no-measurement, build-failed, raced, capped, over-limit, out-of-memory]
    description: "a list of notes values, such as [failed]"
  round:
    type: string
    pattern: "^(?!latest$)\\w[\\w .+-]{0,99}$"
    description: "new, or a name other than latest, made of letters, digits, dots and dashes"
  files:
    type: object
    additionalProperties: {type: string}
    description: "a mapping from file names to the paths of their templates"
  keep: {enum: [all, logs]}
  cwd: {type: string, description: 'the path of a folder, or "{run_dir}" with the quotes'}
  sweep_out: *folder
  state: *folder
