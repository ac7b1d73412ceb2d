"""Conditional parameters, from a mapping, from space.tsv and from irace's file."""

import itertools
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from snakesweep.errors import SweepError
from snakesweep.model.config import Config
from snakesweep.model.space.sampling import draw, key
from snakesweep.model.space.space import Space
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.space_reader import from_file, from_mapping
from snakesweep.settings.template import conditional_names, default_args, split_template

NESTED = {
    "depth": {"choice": ["1", "2", "3"], "when": "factor > 1.5"},
    "restart": ["luby", "geometric"],
    "factor": {"choice": ["1.1", "2"], "when": "restart == 'geometric'"},
    "fast": {"flag": "--fast", "when": "restart == 'luby' or depth == 3"},
}
ANTS = """
### A colony
algorithm  "--"             c      (as,mmas, "acs")
search     "--localsearch " c      (0, 1, 2)
alpha      "--alpha "       r      (0.00, 0.30)
beta       "--beta="        r      (0.00, 0.30)   # no space
ants       "--ants  "       i,log  (5, 100)
q0         "--v2 --q0 "     r      (0.0, 1.0)     | algorithm == "acs"
elite      "--elite "       i      (1, "min(ants, 10)") | algorithm != "as" && search %in% 1:2
extra      ""               c      ("", "-x 1")   | !(search %in% c(1,2))

[forbidden]
(alpha == 0.0) & (beta == 0.0)
q0 > 0.9
[global]
digits = 1
"""


def space_of(mapping, *constraints):
    return Space(from_mapping(mapping), constraints)


def file_space(tmp_path, text):
    (tmp_path / "space.txt").write_text(text)
    return Space(*from_file(tmp_path / "space.txt"))


def args(space, params, template=None):
    words = split_template("args", template) if template else default_args(space.parameters)
    recipe = Recipe(args=words, conditional=conditional_names(space.parameters))
    return recipe.generate(Config(""), "0", params).args


@pytest.mark.parametrize("method", ["grid", "lhs", "random"])
def test_every_sampler_gives_each_distinct_config_once(method):
    space = space_of(NESTED)
    assert space.size == 7
    assert sorted(args(space, params) for params in draw(space, method, 50, 0)) == [
        "--depth 1 --restart geometric --factor 2",
        "--depth 2 --restart geometric --factor 2",
        "--depth 3 --restart geometric --factor 2",
        "--depth 3 --restart geometric --factor 2 --fast",
        "--restart geometric --factor 1.1",
        "--restart luby",
        "--restart luby --fast",
    ]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=1, max_size=5))
def test_a_listing_is_the_full_grid_without_its_inactive_values(links):
    parents = {i + 1: (parent % (i + 1), value) for i, (parent, value) in enumerate(links)}
    mapping = {"p0": {"int": ["0", "2"]}}
    mapping |= {
        f"p{i}": {"int": ["0", "2"], "when": f"p{p} != {v}"} for i, (p, v) in parents.items()
    }
    expected = set()
    for values in itertools.product("012", repeat=len(mapping)):
        params = {"p0": values[0]}
        for i, (parent, value) in parents.items():
            if params.get(f"p{parent}", str(value)) != str(value):
                params[f"p{i}"] = values[i]
        expected.add(key(params))
    space = space_of(dict(reversed(mapping.items())))
    assert sorted(map(key, draw(space, "grid", None, 0))) == sorted(expected)
    assert space.size == len(expected)


def test_a_grid_is_small_if_its_active_part_is():
    branches = {f"x{i}": {"int": ["1", "50"], "when": f"kind == {i}"} for i in range(30)}
    assert len(draw(space_of({"kind": {"int": ["0", "29"]}, **branches}), "grid", None, 0)) == 1500


@pytest.mark.parametrize(
    ("constraint", "count"),
    [
        ("depth < 3", 5),
        ("not depth == 3", 5),
        ("depth == 1 and restart == 'geometric'", 2),
        ("active(depth)", 4),
    ],
)
def test_a_constraint_holds_where_an_inactive_parameter_leaves_it_open(constraint, count):
    assert len(draw(space_of(NESTED, constraint), "grid", None, 0)) == count


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("-q --factor {factor} in", "-q in"),
        ("-q --factor={factor} in", "-q in"),
        ("-D F={factor} {restart}", "luby"),
        ("{restart} {factor}", "luby"),
        ("-c 'run -f {factor} -r {restart}'", "-c 'run -r luby'"),
    ],
)
def test_an_inactive_parameter_takes_its_word_and_its_option(template, expected):
    assert args(space_of(NESTED), {"restart": "luby", "fast": ""}, template) == expected


def test_an_inactive_flag_leaves_the_option_before_it():
    params = {"restart": "geometric", "factor": "1.1"}
    assert args(space_of(NESTED), params, "-q {fast}") == "-q"


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("b > 1", "cycle: (a depends on b depends on a|b depends on a depends on b)"),
        ("a > 1", "cycle: a depends on a"),
        ("cc == 1", "condition of 'a'.*'cc', which is no parameter. Did you mean 'c'"),
        ("c == 'z'", "none of its values"),
        ("c = 'x'", "is no expression"),
    ],
)
def test_a_bad_condition_is_refused(when, message):
    a, b = {"int": ["1", "2"], "when": when}, {"int": ["1", "2"], "when": "a > 1"}
    with pytest.raises(SweepError, match=message):
        space_of({"a": a, "b": b, "c": ["x", "y"]})


@pytest.mark.parametrize(
    "line",
    [
        "b int 1 2 when a == 'when'",
        "b\tint\t1\t2\tWHEN a == 'when'",
        'b,int,1,2,"when a == ""when"""',
    ],
)
def test_a_condition_in_space_tsv(tmp_path, line):
    assert file_space(tmp_path, f"a choice now when later\n{line}\n").size == 4


def test_iraces_file_gives_only_valid_configs(tmp_path):
    space, seen = file_space(tmp_path, ANTS), set()
    for params in draw(space, "random", 600, 0):
        algorithm, search = params["algorithm"], params["search"]
        expected = f"--{algorithm} --localsearch {search} --alpha {params['alpha']}"
        expected += f" --beta={params['beta']} --ants {params['ants']}"
        if algorithm == "acs":
            expected += f" --v2 --q0 {params['q0']}"
            assert float(params["q0"]) <= 0.9
        if algorithm != "as" and search != "0":
            expected += f" --elite {params['elite']}"
            assert int(params["elite"]) <= min(int(params["ants"]), 10)
        if search == "0":
            expected += f" {shlex.join(params['extra'])}".rstrip()
        assert args(space, params) == expected
        seen.add((params["alpha"], params["beta"]))
    tenths = ("0.0", "0.1", "0.2", "0.3")
    assert seen == set(itertools.product(tenths, tenths)) - {("0.0", "0.0")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('b "" i (1, 5) | grepl("x", a)', "R's grepl is not supported"),
        ('b "" i (1, 5) | a %o% 2', "R's %o% is not supported"),
        ('b "" i (1, 5) | a > 7', r"as.numeric\(a\) > 7"),
        ('b "" i (1, 5) | z == 1', "'z', which is no parameter"),
        ('b "" i (1, "b + 1")', "depends on itself"),
        ('b "" i (1, "z + 1")', "'z', which is no parameter"),
        ('b "" i (1, 5) a == 5', "is no condition"),
        ('b "" x (1, 5)', "unknown type 'x'"),
        ('b "" r,log (0, 5)', "above 0"),
        ('b "" i (1, 5', "not closed"),
        ("b i (1, 5)", "no parameter in irace's form"),
        ('a "" i (1, 5)', "defined twice"),
        ("[repair]", "unknown section"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, line, message):
    with pytest.raises(SweepError, match=f"line 2: .*{message}"):
        file_space(tmp_path, f'a "-a " c (5, 10)\n{line}\n')
