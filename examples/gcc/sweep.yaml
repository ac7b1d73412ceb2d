# The smallest object file, over gcc's optimisation flags. README.md in the folder above has the steps.
build: gcc -O2 {args} -c -o {build_dir}/matmul.o ../kernel/matmul.c
command: size {build_dir}/matmul.o
space: space.yaml
search: adaptive
measure: {kind: regex, score: '^\s*(\d+)\s'} # the bytes of its code
objective: min-score
deadline: 2m
