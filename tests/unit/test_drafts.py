"""Reading help in the styles of real programs, and letting a program correct its draft."""

import random
import shutil
import sys

import pytest
import yaml

from snakesweep.errors import SweepError
from snakesweep.settings import space_reader
from snakesweep.settings.drafts.draft import draft
from snakesweep.settings.drafts.entries import entries_of
from snakesweep.settings.drafts.listings import read_listing


def drafted(text):
    listing = read_listing(text)
    return yaml.load(draft(entries_of(listing.options), listing.constraints), yaml.BaseLoader)


def values(text):
    """Each parameter as one line, with its own style or the draft's."""
    found, lines = drafted(text), []
    space_reader.from_mapping(found["space"])
    for name, spec in found["space"].items():
        (kind, items), *_ = spec.items()
        style = "" if kind == "flag" else spec.get("style", found["style"]).replace("{name}", name)
        lines.append(f"{style or name} {kind} {','.join(items)} @{spec.get('default')}")
    return lines


STYLES = {
    "  -w, --width=NUM   lanes to use (1-16); the default is 4": "--width={value} int 1,16 @4",
    "  -0 ... -9    effort; default is 5": "-{value} int 0,9 @5",
    "  -#    Effort, a number between 1 and 12. [Default: 3]": "-{value} int 1,12 @3",
    "  -J#   Start # helper threads. [Default: 2]": "-J{value} int 1,8 @2",
    "  --[no-]mmap  Map the data. [Default: Enabled]": "mmap flag --mmap,--no-mmap @on",
    "  --[no-]mmap  Map the data.": "{value} choice ,--mmap,--no-mmap @",
    "  --algo <A>  [default: lz] [possible values: lz, rle]": "--algo {value} choice lz,rle @lz",
    "  -cache\n    \tkeep results (default true)": "cache flag -cache,-cache=false @on",
    "  --chunk N  its size (default: 4,096)": "--chunk {value} int 1024,16384 @4096",
    "  --win N  from 2^4 to 2^8 (default: 2^6)": "--win {value} int 16,256 @64",
    "  --bits=N  of the window (0, 10-24)": "--bits={value} int 10,24 @None",
    "-0 ... -2  quick\n-3 ... -12  thorough": "-{value} int 0,12 @None",
    "  -#  zip level (0-9)\n  --grade=N  zip level (0-11)": "--grade={value} int 0,11 @None",
    "  -R <int>  rounds to make (8)": "-R {value} int 2,32 @8",
    "  -B NUM  size of a batch [2G]": "-B {value} choice 1G,2G,4G,8G @2G",
    "  --pool=<bytes>  its size [4 MiB]": "--pool={value} choice 1MiB,2MiB,4MiB,8MiB,16MiB @4MiB",
    "  -G INT[,INT]  two costs [4,24]\n  -w INT  width [8]": "-w {value} int 2,32 @8",
    "  --turbo   go all out": "turbo flag --turbo @off",
    "  --damping <float>  How hard to brake [0.5]": "--damping {value} float 0.125,1 @0.5",
    "  --walk <string>  How to walk [zig]\n          - zig: so\n          - zag: else": (
        "--walk {value} choice zig,zag @zig"
    ),
    "  --hash=KIND  one of `fnv' (default), or `sip'": "--hash={value} choice fnv,sip @fnv",
    "  -p [ --passes ] arg (=8)   [1..20] Passes to make": "--passes {value} int 1,20 @8",
    "  -keep-len = <int32> [  -1 .. imax] (default: 50)": "-keep-len={value} int 5,500 @50",
    "  --threads, -j N   workers (default: 2)": "--threads {value} int 1,8 @2",
    "  --pick {None,a,b}  which (default: None)": "--pick {value} choice ,a,b @",
    "  --size INTEGER  rows [env var: SIZE; default: 3]": "--size {value} int 1,12 @3",
    "│ --depth  -d   INTEGER RANGE [1<=x<=5]  How far [default: 2] │": "--depth {value} int 1,5 @2",
    "  --up   split on the top\n  --down   split on the bottom (default)": (
        "{value} choice --up,--down @--down"
    ),
    "  --trim   use trimming (default)\n  --notrim   do not": "trim flag --trim,--notrim @on",
    "  -mcalls=    \t\tnear\n\n  Known calls (for the -mcalls= option):\n    near far\n": (
        "-mcalls={value} choice near,far @near"
    ),
    "     bool UseLanes    = true     {product} {default}": (
        "UseLanes flag -XX:+UseLanes,-XX:-UseLanes @on"
    ),
    "[module] hop, description: x\n    far.off (unsigned int) how far (default: 8)": (
        "hop.far.off={value} int 2,32 @8"
    ),
    "  -s/--[no-]size <64|32>  of a block. Default 64": "--size {value} choice 64,32 @64",
    "  --mode,-m <arg>: how to walk {near|far} [far]": "--mode {value} choice near,far @far",
    "  -pace N[,...]  how fast (0..100; default is 75)": "-pace {value} int 0,100 @75",
    "  --speed N  1=slow, 4=default, 11=fast": "--speed {value} int 1,11 @4",
    "  --frame n  in ms (2.5, 5, 10, default: 5)": "--frame {value} choice 2.5,5,10 @5",
    "-s <mode>  scaling\n\t -s0: none\n\t -s1: usual (default)": "-s{value} choice 0,1 @1",
    "  -h,       --help  x\n            --lanes=<n>  (1..8)": "--lanes={value} int 1,8 @None",
    "  --gc=S  way: psm, glue or lbd (default: glue)": "--gc={value} choice psm,glue,lbd @glue",
    "  --eps=F  (default: 1e-05)": "--eps={value} choice "
    "0.0000025,0.00000397,0.0000063,0.00001,0.0000159,0.0000252,0.00004 @0.00001",
    "lanes\tuser\tQuery Tuning / X\tINTEGER\t0\t1\t64\tLanes.\t": "-c lanes={value} int 1,64 @None",
}


@pytest.mark.parametrize(("text", "expected"), STYLES.items())
def test_an_option_is_read_in_any_style(text, expected):
    assert values(text) == [expected]


@pytest.mark.parametrize(
    "line",
    [
        "-o, --out FILE  where it goes (default: 1)",
        "--rnd-seed=N  for the dice (default: 7)",
        "--verbosity N  how much to say, 0-3 (default: 1)",
        "--mem-lim=N  Limit on memory usage (default: 100)",
        "--purge  remove the input afterwards",
        "-d, --decompress  the other way",
        "-h  show this help",
        "--best  alias for -9",
        "--rate  Specify a rate to aim at",
        "--share=<n>[,<m>]  how much to share [4]",
    ],
)
def test_what_is_no_tuning_is_a_comment(line):
    assert list(drafted(f"  {line}\n  --width N  lanes (default: 4)")["space"]) == ["width"]


PCS = """# a scenario
mode categorical {quick, deep} [quick]
depth [1, 100000] [10]il
rate real [0.001, 1] [0.1] log
seed-kind ordinal {low, mid, high} [mid]

Conditionals:
depth | mode in {deep}
rate | mode == deep && seed-kind > low
{mode=quick, seed-kind=high}
"""


@pytest.mark.parametrize("as_setting", [False, True])
def test_a_pcs_file_keeps_its_conditions_and_forbidden_pairs(project, as_setting):
    project.write("a.pcs", PCS).write("space.yaml", project.cli("space", "a.pcs"))
    project.set(space="a.pcs" if as_setting else "space.yaml", command="true", measure="wall")
    project.sweep(search="random", samples=12, objective="min-elapsed", confirm=False)
    configs = [run["tags"] for run in map(project.json, project.metas())]
    assert {tuple(tags) for tags in configs} == {
        ("mode", "seed-kind"),
        ("mode", "depth", "seed-kind"),
        ("mode", "depth", "rate", "seed-kind"),
    }
    assert not any(tags == {"mode": "quick", "seed-kind": "high"} for tags in configs)
    assert drafted(PCS)["space"]["depth"]["int"] == ["1", "100000"]
    with pytest.raises(SweepError, match="line 11 "):
        drafted(PCS + "rate | nobody in {x}\n")


@pytest.mark.parametrize("seed", range(5))
def test_any_text_gives_a_sound_space_or_a_refusal(seed):
    rng, words = random.Random(seed), " ".join(STYLES).split(" ")
    for _ in range(60):
        lines = ("  " + " ".join(rng.choices(words, k=rng.randint(1, 9))) for _ in range(12))
        try:
            space = drafted("\n".join(lines))["space"]
        except SweepError as error:
            assert "by hand" in str(error)
        else:
            assert space_reader.from_mapping(space)


PROGRAM = """import argparse, os, time
parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
parser.add_argument("data")
parser.add_argument("--width", type=int, default=8, help="lanes")
parser.add_argument("--mode", choices=["a", "b", "broken", "hangs"], default="a", help="how")
parser.add_argument("--loose", action="store_true", help="be less exact")
parser.add_argument("--age", type=int, default=8, help="delete older entries")
given = parser.parse_args()
assert given.width <= 16 and given.mode != "broken"
if given.age != 8:
    open(os.environ["TRIED"], "w")
time.sleep(30 * (given.mode == "hangs"))
print(open(given.data).read(), given.loose)
os.remove(given.data)
"""


def test_the_program_corrects_its_draft_in_a_scratch_folder(project, monkeypatch):
    project.write("p.py", PROGRAM).write("data.txt", "precious")
    monkeypatch.setenv("TRIED", str(project.path / "tried"))
    before = sorted(project.path.iterdir())
    command = f"{sys.executable} -S p.py {{args}} {project.path / 'data.txt'}"
    said = project.cli(
        "space", "--try", command, "--timeout", "1", "--", sys.executable, "p.py", "-h"
    )
    space = yaml.safe_load(said)["space"]
    assert space["width"]["int"] == [2, 16] and space["mode"]["choice"] == ["a", "b"]
    assert [
        line.split(":")[0].strip() for line in said.splitlines() if "changes stdout" in line
    ] == ["loose"]
    assert "age" not in space and sorted(project.path.iterdir()) == before
    assert not project.processes()
    assert "at its defaults" in project.cli(
        "space", "--try", "false", "--", sys.executable, "p.py", "-h", status=2
    )


@pytest.mark.parametrize(
    ("command", "some"),
    [
        ("xz --long-help", {"level", "extreme"}),
        ("zstd -H", {"level", "long"}),
        ("x264 --fullhelp", {"preset", "subme", "ref"}),
        ("glpsol --help", {"branch", "gomory"}),
        ("z3 -pd", {"sat.restart.initial"}),
        ("minisat --help-verb", {"luby", "rinc"}),
    ],
)
def test_the_help_of_installed_programs(project, command, some):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")
    names = set(yaml.safe_load(project.cli("space", "--", *command.split()))["space"])
    assert some <= names and not names & {"rnd-seed", "mem-lim", "cpu-lim", "verbose", "output"}


def test_each_value_reaches_the_program_once_and_as_it_is(project):
    space = {"branch": ["--first", "--pcost"], "n": [-1, 2]}
    project.sweep(space=space, command="echo -n{n}", measure="wall", objective="min-elapsed")
    commands = {tuple(project.json(name)["command"]) for name in project.metas()}
    assert commands == {("echo", f"-n{n}", b) for n in space["n"] for b in space["branch"]}
    assert "OMP_NUM_THREADS" not in project.cli("best")
    project.sweep(omp=1, round="new")
    assert "OMP_NUM_THREADS=1" in project.cli("best")
