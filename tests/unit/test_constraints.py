"""Constraints, scales and flags give the configs that they plainly mean."""

import pytest

from snakesweep.errors import SweepError
from snakesweep.model.config import as_text
from snakesweep.model.space.sampling import draw
from snakesweep.model.space.space import Space
from snakesweep.settings.space_reader import from_file, from_mapping

FAST = {"fast": ["True", "False"], "k": ["1", "2"]}
LEVELS = {"O": ["2", "3", "s"]}
TENTHS = {"a": ["0.1", "0.3"], "b": ["0.2"]}
FLAG = {"f": {"flag": "-x"}, "k": ["1", "2"]}


def points(mapping, *constraints, method="grid", count=None):
    drawn = draw(Space(from_mapping(mapping), constraints), method, count, 0)
    return ["/".join(map(as_text, point.values())) for point in drawn]


@pytest.mark.parametrize(
    ("mapping", "constraint", "expected"),
    [
        (FAST, "fast == False or k == 2", "False/1 False/2 True/2"),
        (FAST, "!fast && k ≤ 1", "False/1"),
        (FAST, "not fast", "False/1 False/2"),
        (FAST, "fast", "True/1 True/2"),
        (FAST, "fast == 'true' && k != 1", "True/2"),
        (FAST, "k > 1 & fast == on", "True/2"),
        (FAST, "fast + k == 2", "True/1 False/2"),
        ({"b": ["32", "48"]}, "not b % 32", "32"),
        (LEVELS, "O != '3'", "2 s"),
        (LEVELS, "O not in [2, 's']", "3"),
        (LEVELS, "O == 's' or O > 2", "3 s"),
        (TENTHS, "a + b <= 0.3", "0.1/0.2"),
        (TENTHS, "a + b - 0.3 == 0", "0.1/0.2"),
        (TENTHS, "a % 0.1 == 0 and floor(a / 0.1) == 3", "0.3/0.2"),
        ({"n": ["1000000000000000", "1000000000000001"]}, "n > 10**15", "1000000000000001"),
        ({"model.dim": ["64", "128"]}, "model.dim < 100", "64"),
        ({"lambda": ["0.1", "0.5"]}, "lambda < 0.3", "0.1"),
        ({"log-every": ["1", "9"]}, "log-every < 5 and log_every < 5", "1"),
        ({"a": ["x", "y"], "b": ["x", "y"]}, "a != b", "x/y y/x"),
        (FLAG, "not f or k == 2", "/1 /2 -x/2"),
        (FLAG, "f == off and f != '-x' and f == false", "/1 /2"),
        ({"x": {"float": ["-0.1", "0.2"], "steps": "4"}}, "x != 0.15", "-0.1 0 0.1 0.2"),
        ({"n": {"int": ["0", "12"], "step": "5"}}, "n != 5", "0 10"),
        ({"x": {"float": ["0.1", "0.3"], "step": "0.1"}}, "x > 0", "0.1 0.2 0.3"),
        ({"n": {"int": ["1", "10000"], "log": "true"}}, "n > 1", "10 100 1000 10000"),
    ],
)
def test_what_is_kept(mapping, constraint, expected):
    assert sorted(points(mapping, constraint)) == sorted(expected.split())


@pytest.mark.parametrize(
    ("mapping", "constraint", "message"),
    [
        (LEVELS, "O != 'S'", "none of its values. Did you mean 's'"),
        (FAST, "k == 3", "Did you mean 2"),
        (LEVELS, "O > 2", "O can be 's'"),
        (LEVELS, "O == 2 or 's'", r"use in \["),
        (FAST, "k & (k - 1) == 0", "bits"),
        (FLAG, "f == 'maybe'", "on or off"),
        ({"model.dim": ["1"]}, "model.dum < 2", "Did you mean 'model.dim'"),
    ],
)
def test_what_is_refused(mapping, constraint, message):
    with pytest.raises(SweepError, match=message):
        points(mapping, constraint)


@pytest.mark.parametrize("method", ["random", "lhs"])
@pytest.mark.parametrize("high", [10**5, 10**8])
def test_whole_numbers_on_a_log_scale(method, high):
    drawn = points({"n": {"int": ["1", str(high)], "log": "true"}}, method=method, count=101)
    assert high**0.35 < sorted(map(int, drawn))[50] < high**0.7


def test_flags_and_scales_in_a_file(tmp_path):
    path = tmp_path / "space.tsv"
    path.write_text("a flag -Wl,-O1\nb\tflag\t--b\t--no-b\nn int 1 99 log\nm int 0 9 step=3\n")
    (a, b, n, m), _ = from_file(path)
    assert (a.values, b.values, n.log, m.size) == (("", "-Wl,-O1"), ("--no-b", "--b"), True, 4)


@pytest.mark.parametrize("rows", ["a\tflaot\t0 1\nb\tint\t1 2\n", "a\t\t\nb\tint\t1 2\n", "a\n"])
def test_a_bad_row_under_a_header_is_named(tmp_path, rows):
    (tmp_path / "space.tsv").write_text(f"name\ttype\tparams\n{rows}")
    with pytest.raises(SweepError, match="line 2: "):
        from_file(tmp_path / "space.tsv")
