import pytest

from snakesweep.errors import SweepError
from snakesweep.model.space.sampling import draw, key
from snakesweep.model.space.space import Space
from snakesweep.settings.space_reader import from_file, from_mapping


def space(constraints=(), **mapping):
    return Space(from_mapping(mapping), constraints)


def column(points, name):
    return [point[name] for point in points]


def test_a_grid_is_whole_and_shuffled_by_seed():
    axes = space(a={"pow2": ["3", "16"]}, b={"int": ["1", "9"], "steps": "3"}, c=["x", "y"])
    points = draw(axes, "grid", None, seed=0)
    assert len(set(map(key, points))) == len(points) == 18
    assert (set(column(points, "a")), set(column(points, "b"))) == (
        {"4", "8", "16"},
        {"1", "5", "9"},
    )
    assert points == draw(axes, "grid", None, seed=0) != draw(axes, "grid", None, seed=1)
    assert len(set(column(points[:6], "a"))) > 1


def test_small_and_narrow_floats_keep_their_digits():
    tiny = draw(space(t={"log": ["1e-12", "1e-9"], "steps": "4"}), "grid", None, 0)
    assert set(column(tiny, "t")) == {"1e-12", "1e-11", "1e-10", "1e-09"}
    narrow = column(draw(space(t={"float": ["1.0000001", "1.0000002"]}), "lhs", 50, 0), "t")
    assert len(set(narrow)) == 50 and all(1.0000001 <= float(t) <= 1.0000002 for t in narrow)


def test_a_latin_hypercube_has_one_point_in_each_stratum():
    points = draw(space(a={"float": ["0", "1"]}, b={"int": ["0", "99"]}), "lhs", 10, 3)
    assert sorted(int(float(a) * 10) for a in column(points, "a")) == list(range(10))
    assert sorted(int(b) // 10 for b in column(points, "b")) == list(range(10))


@pytest.mark.parametrize("method", ["lhs", "random", "grid"])
def test_constraints_hold_and_more_samples_keep_the_first(method):
    axes = space(
        ["a * b <= 64", "mode != 'slow' or a % 2 == 0"],
        a={"int": ["1", "30"]},
        b={"int": ["1", "30"]},
        mode=["fast", "slow"],
    )
    first = draw(axes, method, 10, seed=1)
    more = draw(axes, method, 150, seed=1, kept=first)
    assert more[:10] == first and len(set(map(key, more))) == 150
    for point in more:
        assert int(point["a"]) * int(point["b"]) <= 64
        assert point["mode"] == "fast" or int(point["a"]) % 2 == 0


def test_sampling_ends_when_the_space_runs_out():
    assert len(draw(space(a=["1", "2", "3"]), "lhs", 10, 0)) == 3


def test_a_huge_space_is_sampled_but_refused_as_a_grid():
    huge = space(["a < b"], **{name: {"int": ["1", "1000"]} for name in "abcd"})
    assert len(draw(huge, "random", 20, 0)) == 20
    with pytest.raises(SweepError, match="1,000,000,000,000 points"):
        draw(huge, "grid", None, 0)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("block > 99", "satisfies the constraint 'block > 99'"),
        ("blok > 1", "'blok > 1' names 'blok'.*Did you mean 'block'"),
        ("block = 1", "no expression"),
        ("block + 1", "not true or false"),
        ("{block} > 1", "without braces"),
        ("__import__('os').getpid() > block", "only arithmetic"),
        ("mode > 3", "cannot be worked out"),
    ],
)
@pytest.mark.parametrize("size", ["9", "99999999"])
def test_a_bad_constraint_is_named(constraint, message, size):
    with pytest.raises(SweepError, match=message):
        axes = space([constraint], block=["1", "2"], mode=["x", "y"], n={"int": ["1", size]})
        draw(axes, "random", 5, 0)


@pytest.mark.parametrize(
    "text",
    [
        "block pow2 32 128\nalgo choice fast 'very slow'\n",
        "block\tpow2\t32\t128\nalgo\tchoice\tfast\tvery slow\n",
        "\ufeffName\tType\tParams\r\nblock\tPOW2\t32 128\r\n\r\nalgo\tChoice\tfast, very slow\r\n",
        "My space\nblock;pow2;32;128;\n;;;\n# note\nalgo;choice;fast;very slow;\n",
        '"block","pow2","32","128"\n"algo","choice","fast","very slow"',
        '  block   pow2  32 128   # tile\nalgo choice fast "very slow"\n',
    ],
)
def test_space_files_as_people_save_them(tmp_path, text):
    (tmp_path / "space.tsv").write_text(text, encoding="utf-8", newline="")
    found = {parameter.name: parameter.values for parameter in from_file(tmp_path / "space.tsv")[0]}
    assert found == {"block": ("32", "64", "128"), "algo": ("fast", "very slow")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b flaot 0 1", "Did you mean 'float'"),
        ("b int 1", "two numbers"),
        ("b;float;0,1;0,9", "two numbers"),
        ("b int 9 1", "Swap them"),
        ("b int 0.5 2", "whole numbers"),
        ("b log 0 1", "above 0"),
        ("b pow2 5 7", "no power of two"),
        ("b choice", "no values"),
        ("a int 1 2", "defined twice"),
        ("omp choice 0 1", "from 1 up"),
        ("rep int 1 2", "taken by the template"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "space.tsv").write_text(f"a int 1 2\n{line}\n")
    with pytest.raises(SweepError, match=f"line 2: .*{message}"):
        from_file(tmp_path / "space.tsv")
