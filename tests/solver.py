"""A program to sweep. It reports the KEY=value arguments that it is given.

A value such as 1/2/3 differs by repetition, and in 1/2/3... the last goes on. `sleep` and `exit`
are acted on, and `quiet` prints no report.
Each launch adds a line to launches.log.
"""

import os
import sys
import time

rep = int(os.environ.get("REP", "1"))
given = dict(word.split("=", 1) for word in sys.argv[1:] if "=" in word)
values = {}
for key, text in given.items():
    series = text.removesuffix("...").split("/")
    values[key] = (series + (series[-1:] if text.endswith("...") else series) * rep)[rep - 1]
with open("launches.log", "a") as log:
    log.write(f"{os.environ.get('ID')} {rep}\n")
time.sleep(float(values.pop("sleep", 0)))
code = int(values.pop("exit", 0))
if "quiet" not in values:
    print("#TUNE", *(f"{key}={text}" for key, text in values.items()), file=sys.stderr)
sys.exit(code)
