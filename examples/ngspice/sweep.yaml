# The fastest solver options that still get the oscillator's period right.
command: ngspice -b ring.cir
files: {ring.cir: ring.cir.in}  # filled in for each run
cwd: "{run_dir}"                # ngspice reads ring.cir and writes ring.raw there
keep: logs                      # drop the waveforms
space:
  method: [trap, gear]
  reltol: [1e-4, 1e-3, 1e-2]
  trtol: [1, 7]
  max_step: [10p, 30p, 100p]
baseline: {method: trap, reltol: 1e-3, trtol: 7, max_step: 10p}
# With very small steps, 100 cycles take 204.65 ns. Accept 204 to 205.
measure: {kind: regex, stream: stdout, correct: '^cycles += +2\.04\d+e-07'}
objective: min-elapsed
rep: 2
deadline: 55s
