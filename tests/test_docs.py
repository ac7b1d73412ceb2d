"""The manual against the product."""

import re

import pytest
import yaml

from snakesweep.settings import schema
from snakesweep.settings.declaration import NAMES, SETTINGS
from support import BIN, CHECKOUT

PAGES = [CHECKOUT / "README.md", *CHECKOUT.glob("[dce]*/*.md"), *CHECKOUT.glob("docs/*/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `(\w+)` \|", (CHECKOUT / "config/README.md").read_text(), re.M)
    assert sorted(documented) == sorted(NAMES)


def test_the_documented_defaults_are_the_declared_ones():
    manual = (CHECKOUT / "config/README.md").read_text()
    documented = dict(re.findall(r"^\| `(\w+)` \|([^|]*)\|", manual, re.M))
    for name, declared in SETTINGS.items():
        if declared.table_default:
            assert f"| the `{name}` | `{declared.table_default}`" in manual
        elif declared.default not in (None, ()):
            default = list(declared.default) if name == "ok_exit" else declared.default
            assert yaml.safe_load(documented[name].strip(" `")) == default, name


def test_the_schema_file_follows_the_declaration():
    remedy = "run: python -m snakesweep.settings.schema"
    assert schema.PATH.read_text() == schema.schema_text(), remedy


def test_the_documented_space_and_constraints_load(project):
    space, constraints, conditional = blocks("config/README.md", "yaml")
    for text, fewest in ((space + constraints, 100), (conditional, 8)):
        loaded = project.write("sweep.yaml", text + "command: x\nbudget: 1\n").settings().space
        assert len(loaded.on_grid().listing()) > fewest


def test_every_stored_field_is_documented(project):
    project.table("score=1 a=1", "score=2 a=2").set(baseline="000", confirm=4).sweep()
    names = ("round", "sensitivity", "winner", "confirmation", "runs/000_rep001/meta")
    records = [project.json(f"{name}.json") for name in names]
    winner, columns = project.json("winner.json"), project.text("runs.csv").splitlines()[0]
    records += [project.incumbent(), winner["baseline"], winner["drift"], columns.split(",")]
    fields = {key for record in records for key in record} - {"a"}  # an extra metric
    manual = (CHECKOUT / "docs/formats.md").read_text()
    assert {field for field in fields if f"`{field}`" not in manual} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_lint_finds_only_what_is_explained(project):
    output = project.call([BIN / "snakemake", "-s", CHECKOUT / "Snakefile", "--lint"], status=1)
    manual = (CHECKOUT / "docs/architecture.md").read_text()
    found = set(re.findall(r"^    \* (\w+ \w+ \w+)", output, re.M))
    assert found and all(f"| {finding}" in manual for finding in found), output
