name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: >-
          sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends minisat cadical glpk-utils
          x264 z3 zstd ngspice redis-server fio wrk iperf3 postgresql libbenchmark-dev golang-go
      - run: make test
      - run: make test-slow
