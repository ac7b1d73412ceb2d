import json

import pytest

from snakesweep.errors import SweepError
from snakesweep.settings.forms import parse_duration
from snakesweep.settings.template import fill, split_template
from snakesweep.settings.typed_text import as_typed

BASE = "command: prog\nbudget: 1\n"
SPACE = BASE + "space: {block: [1, 2], alpha: [3]}\n"
OWN_BUILD = "budget: 1\nspace: {n: [1, 2]}\ncommand: sh {build_dir}/bench.sh\nbuild: "


def load(project, text):
    return project.write("sweep.yaml", text).settings()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("90s", 90), ("30m", 1800), ("2H", 7200), ("01:30:00", 5400), ("1h 30 min", 5400),
     ("1-00:00:00", 86400), ("1e-3", 0.001), ("1:30", None), ("soon", None), ("1,5", None),
     ("2d", 172800), ("1d12h", 129600), ("1.5h", 5400), ("500ms", 0.5), ("1k", None)],
)  # fmt: skip
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_settings_as_people_type_them(project):
    settings = load(
        project,
        "\ufeffConfigs: t.tsv\r\nBUDGET: 1:30:00\r\nObjective: Min_Elapsed\r\nsweep-out: out\r\n"
        "exclusive: Yes\r\nelapse:\r\nretry: failed, timeout\r\nrep: 3.0\r\nround: 007\r\n",
    )
    assert (settings.budget, settings.timeout, settings.elapse) == (5400, 5400, None)
    assert (settings.objective.name, settings.exclusive) == ("min-elapsed", True)
    assert (settings.retry, settings.defaults.rep) == ({"failed", "timeout"}, 3)
    assert (settings.round, settings.sweep_out) == ("007", project.path / "out")


def test_values_stay_as_typed(project):
    settings = load(project, BASE + 'space: {on: [1, 1.0, 1.10, 007, "007", 1e-9, off, NA, null]}')
    (parameter,) = settings.space.parameters
    assert parameter.name == "on"
    assert parameter.values == ("1", "1.0", "1.10", "007", "1e-9", "off", "NA", "null")


def test_typed_text_is_found_for_a_module_and_on_the_command_line(tmp_path):
    (tmp_path / "host.yaml").write_text("tuning:\n  space: {x: [off, 010]}\n  baseline: 1\n")
    config = {"space": {"x": [False, 8]}, "baseline": 7}
    typed = as_typed(config, [tmp_path / "host.yaml"], ["baseline=007"])
    assert typed == {"space": {"x": ["off", "010"]}, "baseline": "007"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPACE + "elapsed: 3", "unknown setting 'elapsed'. Did you mean 'elapse'"),
        (SPACE + "budget: 2", "line 4: 'budget' is given twice"),
        ("configs: t.tsv\nobjective: min-elapsed\npenalty: 10x", "'timeout', which is not set"),
        (BASE, "exactly one of"),
        (SPACE + "configs: t.tsv", "exactly one of"),
        (SPACE + "timeout: -1", "'timeout' cannot be -1.0. It takes a duration above 0"),
        (SPACE + "elapse: 1:30", "'elapse' cannot be '1:30'"),
        (SPACE + "timeout: .inf", "'timeout' cannot be"),
        (SPACE + "objective: fastest", "no objective 'fastest'"),
        (SPACE + "retry: [faild]", "Did you mean 'failed'"),
        (SPACE + "env: {TOKEN: x, a b: c}", "'env' cannot be 'a b'. It takes a mapping"),
        (SPACE + "ok_exit: [0, 256]", "'ok_exit' cannot be 256. It takes a list"),
        (SPACE + "memory: 1M", "'memory' cannot be '1M'. It takes a size"),
        (SPACE + "rep: 99999", "limit is 10,000"),
        (SPACE + "round: ../up", "'round' cannot be"),
        (SPACE + "search: lhs", "needs 'samples'"),
        (SPACE + "stdin: nowhere", "no readable file"),
        (SPACE + "inputs: nowhere", "does not exist"),
        (SPACE + "cwd: nowhere", "no folder"),
        (SPACE + "measure: wall", "needs a score"),
        (SPACE + "measure: tuneline", "Did you mean 'tune-line'"),
        (SPACE + "measure: json", "needs a path"),
        (SPACE + "measure: {kind: regex, score: '(['}", "no regular expression"),
        (SPACE + "measure: {kind: regex, score: 'x'}", "no group"),
        (SPACE + "measure: {kind: regex, scor: '(x)'}", "Did you mean 'score'"),
        (SPACE + "args: -b {blok} {alpha}", r"uses \{blok\}.*Did you mean \{block\}"),
        (SPACE + "args: {block}", "quote it if it starts with a brace"),
        (SPACE + "check: cmp {rundir}/a b", r"Did you mean \{run_dir\}"),
        (SPACE + "check: sort a | uniq", "no shell runs it"),
        (SPACE + "check: sort a >/dev/null", "no shell runs it"),
        (SPACE + "check: A=1 sort", "setting 'env'"),
        (SPACE + "check: echo it's", "unclosed quote"),
        (SPACE + "check: '{build_dir}/x'", "'build' is missing"),
        (SPACE + "build: cc -DB={block} -o prog", "write to one place"),
        ("budget: 1\nspace: {n: [1, 2]}\nbuild: sh mk {n}\ncommand: ./prog --n {n}", "one place"),
        (SPACE + "build: sh install.sh {block} {build_dir}", "one place"),
        *(
            (OWN_BUILD + json.dumps(build), "puts every build in the same place")
            for build in (
                "pip install {build_dir} -C n={n}",
                "sh -c 'make -C {build_dir} N={n} && make -C {build_dir} install'",
                "sh -c 'cd {build_dir}; make N={n}; cp lib.so /opt/lib > log'",
                "cp {build_dir}/lib{n}.sh inst/",
                "cargo install --path {build_dir} --features {n}",
            )
        ),
        ("budget: 1\nspace: {a: [1]}", "no program is named"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(project, text, message):
    with pytest.raises(SweepError, match=message):
        load(project, text)


@pytest.mark.parametrize(
    ("text", "defaults"),
    [
        (BASE + "configs: t.tsv\nbaseline: a", ("representative", False, "strict", False, False)),
        (SPACE, ("mean", False, "fill", False, False)),
        (SPACE + "objective: min-elapsed\nbaseline: a", ("mean", True, "fill", False, True)),
        (SPACE + "search: adaptive", ("mean", False, "fill", True, True)),
        (BASE + "configs: t.tsv\ninstances: [1]", ("mean", False, "fill", False, False)),
    ],
)
def test_the_defaults_of_tables_spaces_and_instances(project, text, defaults):
    s = load(project, text)
    assert (s.objective.fold, s.interleaved, s.cutoff, s.race, bool(s.confirm)) == defaults


@pytest.mark.parametrize("values", ["1-9", "1, 5, 9", "[1 5 9]", "1..9", "fast, slow"])
def test_several_values_typed_as_one_are_pointed_out(project, values):
    assert "has the one value" in load(project, BASE + f"space:\n  level: {values}").warnings[0]


def test_a_parameter_that_no_run_sees_is_pointed_out(project):
    assert "'alpha'" in load(project, SPACE + "args: -b {block}").warnings[0]


@pytest.mark.parametrize(
    ("template", "values", "argv"),
    [
        ("-x {a}", {"a": "two words; $(x) '"}, ["-x", "two words; $(x) '"]),
        ("{a} {b}", {"a": "{b}", "b": "1"}, ["{b}", "1"]),
        ("{a} -k={a} ''", {"a": ""}, ["-k=", ""]),
        ("{a} -D{a}", {"a": ("x", "y")}, ["x", "y", "-Dx", "-Dy"]),
        (
            "awk '{print $1}' {print} ${a} {}",
            {"a": "1"},
            ["awk", "{print $1}", "{print}", "${a}", "{}"],
        ),
        ("sh -c 'a | b > c'", {}, ["sh", "-c", "a | b > c"]),
    ],
)
def test_templates(template, values, argv):
    assert fill(split_template("command", template), values) == argv


@pytest.mark.parametrize(
    "build",
    [
        "pip install --target {build_dir}/site {build_dir} numpy=={n}",
        "sh -c 'python -m venv {build_dir}/v && {build_dir}/v/bin/pip install {build_dir}[{n}]'",
        "make -C {build_dir} N={n} install PREFIX={build_dir}/usr",
        "sh -c 'pip install -r requirements.txt && make N={n} O={build_dir}'",
        "sh -c 'cd {build_dir} && make N={n} && cp prog bin/'",
        "cp bench{n}.sh {build_dir}/bench.sh",
        "cp {build_dir}/lib.so libs/{n}.so",
    ],
)
def test_a_build_may_install_into_a_place_of_its_own(project, build):
    assert load(project, OWN_BUILD + json.dumps(build)).recipe.build
