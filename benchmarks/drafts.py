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
    "avifenc": (
        "--help",
        "{args} a.png out",
        "--jobs --depth --yuv --range --min --max --minalpha --maxalpha --tilerowslog2 "
        "--tilecolslog2 --speed",
    ),
    "cjxl": (
        "-v -v -v --help",
        "a.png out {args}",
        "--container --distance --quality --effort --brotli_effort --faster_decoding --premultiply "
        "--keep_invisible --group_order --progressive_dc --modular --dots --patches --resampling "
        "--ec_resampling --epf --gaborish",
    ),
    "cvc4": ("--help", "{args} a.smt2", "--arrays-prop --random-freq --restart-int-base"),
    "lp_solve": ("-h", "a.lp {args}", "-piv -s -C -improve -B"),
    "lrzip": ("-h", "{args} data", "--level"),
    "lzop": ("--help", "-c {args} data", ""),
    "speexenc": ("--help", "{args} a.wav out", "--quality --comp --nframes"),
    "twolame": ("--help", "{args} a.wav out", "--bitrate --psyc-mode --vbr-level --ath"),
    "vpxenc": (
        "--help",
        "{args} a.y4m -o out",
        "--passes --bias-pct --cpu-used --auto-alt-ref --sharpness --arnr-maxframes "
        "--arnr-strength --arnr-type --lossless --aq-mode --frame-boost --min-gf-interval "
        "--max-gf-interval",
    ),
    "zpaq": ("", "add out data {args}", "-method -threads"),
}


def write_inputs() -> None:
    noise = random.Random(0).randbytes(48 * 1024)
    Path("data").write_bytes(noise[:999] * 20)
    Path("a.lp").write_text("max: 2x + y;\nc: x + y <= 4;\nd: x <= 3;\nint x;\n")
    Path("a.smt2").write_text("(set-logic QF_UF)(declare-const p Bool)(assert p)(check-sat)\n")
    Path("a.y4m").write_bytes(b"YUV4MPEG2 W64 H64 F25:1 Ip A1:1 C420jpeg\nFRAME\n" + noise[:6144])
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
            said = subprocess.run([program, *request.split()], capture_output=True, text=True)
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
