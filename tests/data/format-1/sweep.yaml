command: [./report.sh]
args: "{score}"
space: {score: [1, 2]}
rep: 2
budget: 10
