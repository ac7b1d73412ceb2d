usage:
  mandatory-flags:
    desc: The number of cores that the runs may use.
    flags: --cores N
  # A sweep measures the user's own program, in the user's own environment.
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
