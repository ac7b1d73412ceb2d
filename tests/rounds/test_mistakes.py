"""Settings as newcomers write them, and what the sweep then does and says."""

import pytest

from snakesweep.drivers.round.selection import select_configs
from snakesweep.errors import SweepError
from snakesweep.model.config import Config
from snakesweep.run.variables import filled
from snakesweep.settings.loading import load_settings
from snakesweep.settings.template import fill
from snakesweep.settings.typed_text import check_yaml
from snakesweep.store.table import read_users_table


def load(folder, **given):
    return load_settings({"command": "p", "budget": 1, "space": {"k": [3]}} | given, folder)


def test_default_args_of_flags_and_empty_values(tmp_path):
    space = {"rnn": ["", ["a", "b"]], "f": {"flag": "-x"}, "g": {"flag": ["-y", "-n"]}, "k": [3]}
    settings = load(tmp_path, space=space, baseline={"rnn": "", "f": False, "g": "off"})
    args = [config.args for config in select_configs(settings, {}).configs]
    assert args[0] == "-n --k 3" and len(args) == 8 and "--rnn a b -x -y --k 3" in args


def test_variables_and_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/h")
    monkeypatch.setenv("V", "a {k}")
    words = ["~/p.sh", "x:{env:V}", "{k}", "${env:V}"]
    assert filled(fill(words, {"k": "~/v"})) == ["/h/p.sh", "x:a {k}", "~/v", "${env:V}"]
    assert fill(words[:2], {}, ambient=False) == words[:2]


def test_warnings(tmp_path):
    assert not load(tmp_path, command="sh -c 'echo $HOME'").warnings
    assert "{env:L}" in load(tmp_path, env={"L": "./lib:$L"}).warnings[0]
    with pytest.raises(SweepError, match=r"write \{env:HOME"):
        load(tmp_path, command="sh p.sh ${HOME}/x")
    space = {"x": {"float": [1, 2], "steps": 3, "log": True}}
    assert "'steps'" in load(tmp_path, space=space, search="random", samples=2).warnings[0]
    (tmp_path / ".runledger.toml").write_text('[sweep]\nobjective = "min-elapsed"\n')
    assert "objective: min-elapsed" in load(tmp_path).warnings[0]


ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)
)  # fmt: skip


@pytest.mark.parametrize(
    "text", [ALIASES, "a: " + "[" * 5000 + "]" * 5000, "a: &a [*a]"], ids=range(3)
)
def test_endless_settings_are_refused(project, text):
    project.write("sweep.yaml", text)
    with pytest.raises(SweepError, match=r"line \d+: .*the limit"):
        check_yaml(project.path / "sweep.yaml")


def test_a_total_is_no_config(project):
    project.table("a", {"id": "sum"}, {"id": "Total", "bin": "", "target": "", "rep": 99999})
    table = read_users_table(project.path / "configs.tsv", Config(""))
    assert [c.id for c in table.configs] == ["000", "sum"] and "Total" in table.complaints[0]


def test_a_common_mistake_is_told_early(project, capfd):
    script = 'echo "unknown option $1" >&2; exit 2'
    project.set(space={"k": list("abcdefghijkl")}, args="{k}", command=["sh", "-c", script, "p"])
    project.sweep()
    said = "".join(capfd.readouterr())
    assert said.index("stderr.txt: unknown option") < said.index(" 2/12")
    assert said.count("common to all") == 1 and said.index("common to") < said.index("11/12")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": "true", "check": "sh -c 'echo 1 > r'"}, "'judge'"),
        ({"command": ["sh", "-c", "echo '[1,]' > r"]}, "not JSON"),
    ],
)
def test_a_missing_result_is_explained(project, capfd, settings, message):
    project.set(space={"k": {"int": [1, 20]}}, measure="json:r", **settings).sweep()
    assert message in "".join(capfd.readouterr()) and len(project.rows()) < 10
