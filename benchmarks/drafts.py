"""How well does `snakesweep space` read the help of programs that it was not developed on?

    python benchmarks/drafts.py

The programs are Debian's. `VALUED` lists, for each, the tuning options whose help gives a numeric
default, a range or choices. Those lists are model-labelled, from the help and not from the drafts.
"""

import random
import shutil
import struct
import subprocess
import tempfile
import wave
import zlib
from contextlib import chdir
from pathlib import Path

from snakesweep.cli.try_draft import Trier
from snakesweep.settings.drafts.entries import entries_of
from snakesweep.settings.drafts.listings import read_listing

#: For each program: its request for help, a command to try, and those options.
VALUED = {
    "brotli": ("--help", "-c {args} data", "-# --quality --lgwin --large_window"),
    "bzip2": ("--help", "-c {args} data", "-#"),
    "clasp": ("--help=2", "{args} a.cnf", "--configuration --share --enum-mode"),
    "cwebp": (
        "-longhelp",
        "{args} a.png -o out",
        "-q -alpha_q -preset -z -m -segments -sns -f -sharpness -pass -alpha_method -alpha_filter "
        "-near_lossless -hint",
    ),
    "flac": ("--help", "-c {args} a.wav", ""),
    "lz4": ("-H", "-c {args} data", "-B"),
    "optipng": ("-h", "{args} a.png", "-o -f -i -zc -zm -zs -zw"),
    "opusenc": (
        "--help",
        "{args} a.wav out",
        "--bitrate --comp --framesize --expect-loss --max-delay --padding",
    ),
    "picosat": ("-h", "{args} a.cnf", "-i"),
    "pigz": ("--help", "-c {args} data", "-# --blocksize"),
}


def write_inputs() -> None:
    noise = random.Random(0).randbytes(48 * 1024)
    Path("data").write_bytes(noise[:999] * 20)
    Path("a.cnf").write_text("p cnf 2 1\n1 2 0\n")
    with wave.open("a.wav", "wb") as sound:
        sound.setparams((2, 2, 48_000, 0, "NONE", ""))
        sound.writeframes(noise)
    pixels = b"".join(b"\0" + noise[row : row + 48] for row in range(16))
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0)]
    chunks += [b"IDAT" + zlib.compress(pixels), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def main() -> None:
    print("program | drafted | accepted | kept by --try | valued | of those, drafted | missed")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        for program, (request, command, valued) in VALUED.items():
            if not shutil.which(program):
                continue
            said = subprocess.run([program, request], capture_output=True, text=True)
            options = read_listing(said.stdout + said.stderr).options
            drafted = [entry for entry in entries_of(options) if not entry.left_out]
            missed = set(valued.split()) - {entry.option.word for entry in drafted}
            before = [(entry.texts, entry.ends) for entry in drafted]
            Trier(f"{program} {command}", None).correct(drafted)
            kept = [entry for entry in drafted if not entry.left_out]
            accepted = sum(
                not entry.left_out and (entry.texts, entry.ends) == values
                for entry, values in zip(drafted, before, strict=True)
            )
            count = len(valued.split())
            figures = len(drafted), accepted, len(kept), count, count - len(missed)
            print(program, *figures, " ".join(sorted(missed)), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
