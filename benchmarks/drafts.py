"""How well does `snakesweep space` read the help of real programs?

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
    "boolector": ("-h", "{args} a.smt2", "--rewrite-level"),
    "bowtie2": (
        "--help",
        "{args} -x INDEX -U a.fq",
        "--trim5 --trim3 -N -L --dpad --gbar --ma --mp --np -D -R --minins --maxins --threads",
    ),
    "bwa mem": ("", "{args} INDEX a.fq", "-t -k -w -d -r -y -c -D -W -m -A -B -O -E -L -U -T"),
    "depqbf": (
        "-h",
        "{args} a.qdimacs",
        "--dep-man --orestart-dist-init --orestart-dist-inc --irestart-dist-init "
        "--irestart-dist-inc --qbce-witness-max-occs --qbce-max-clause-size",
    ),
    "guetzli": ("", "{args} a.png out", ""),
    "minimap2": (
        "-h",
        "{args} a.fa a.fq",
        "-k -w -I -f -g -G -F -r -n -m -p -N -A -B -O -E -z -s -u -t -K -x",
    ),
    "phmmer": (
        "-h",
        "{args} protein.fa protein.fa",
        "-E --domE --F1 --F2 --F3 --EmL --EmN --EvL --EvN --EfL --EfN --Eft --cpu",
    ),
    "plzip": (
        "--help",
        "-c {args} data",
        "--data-size --match-length --threads --dictionary-size --in-slots --out-slots",
    ),
    "rav1e": (
        "--help",
        "{args} -y a.y4m -o out.ivf",
        "--threads --quantizer --min-quantizer --speed --scd_speed --min-keyint --keyint "
        "--switch-frame-interval --rdo-lookahead-frames --tune --tile-rows --tile-cols --tiles",
    ),
    "wavpack": ("--help", "{args} -y a.wav -o out.wv", "-b --blocksize -j -s -x"),
}


def write_inputs() -> None:
    noise = random.Random(0).randbytes(48 * 1024)
    Path("data").write_bytes(noise[:999] * 20)
    Path("a.smt2").write_text("(set-logic QF_BV)(declare-fun p () Bool)(assert p)(check-sat)\n")
    Path("a.qdimacs").write_text("p cnf 2 2\na 1 0\ne 2 0\n1 2 0\n-1 -2 0\n")
    bases = "".join("ACGT"[byte % 4] for byte in noise[:5000])
    Path("a.fa").write_text(f">genome\n{bases}\n")
    Path("a.fq").write_text(f"@read\n{bases[1000:1200]}\n+\n{'I' * 200}\n")
    acids = "".join("ACDEFGHIKLMNPQRSTVWY"[byte % 20] for byte in noise[:200])
    Path("protein.fa").write_text(f">protein\n{acids}\n")
    for indexer in (["bwa", "index", "-p", "index", "a.fa"], ["bowtie2-build", "a.fa", "index"]):
        if shutil.which(indexer[0]):
            subprocess.run(indexer, capture_output=True, check=True)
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
            asking = f"{program} {request}".split()
            if not shutil.which(asking[0]):
                continue
            said = subprocess.run(asking, capture_output=True, text=True)
            options = read_listing(said.stdout + said.stderr).options
            drafted = [entry for entry in entries_of(options) if not entry.left_out]
            missed = set(valued.split()) - {entry.option.word for entry in drafted}
            before = [(entry.texts, entry.ends) for entry in drafted]
            Trier(f"{program} {command}".replace("INDEX", f"{folder}/index"), None).correct(drafted)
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
