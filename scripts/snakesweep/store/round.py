"""A round's folder, and the folder of all rounds."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.model.config import Config, Params
from snakesweep.model.confirmation import Confirmation, Simplification
from snakesweep.model.plan import PlannedRun
from snakesweep.model.run import Run
from snakesweep.store import files, migration, table
from snakesweep.store.info import FORMAT, RoundInfo
from snakesweep.store.snapshots import Snapshots

_NUMBERED = re.compile(r"round-(\d+)")


class Round:
    @classmethod
    def unsaved(cls) -> "Round":
        """For a study without a directory: every file of it reads as missing."""
        return cls(Path("/nonexistent/study"))

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.configs_tsv = path / "configs.tsv"
        self.results_csv = path / "results.csv"
        self.params_jsonl = path / "params.jsonl"
        self.decisions_jsonl = path / "decisions.jsonl"
        self.confirmation_json = path / "confirmation.json"
        self.instances_jsonl = path / "instances.jsonl"
        self.stopped_jsonl = path / "stopped.jsonl"
        self.errors_log = path / "errors.log"
        self.builds = path / "builds"
        self.lock = path / ".lock"
        #: Snakemake's markers and the cluster's job files, in a folder per invocation.
        self.jobs = path / ".jobs"
        self.snapshots = Snapshots(path)

    def info(self) -> RoundInfo:
        """round.json; false without one, and then the round is not ours to write in."""
        stored = files.read_json(self.path / "round.json") or {}
        if stored.get("schema_version", FORMAT) > FORMAT:
            raise SweepError(f"{self.path} was written by a later snakesweep. Upgrade to open it.")
        if "meaning" not in stored:
            return RoundInfo()
        return RoundInfo.from_json(migration.round_info(stored))

    def save_info(self, info: RoundInfo) -> None:
        files.write_atomic(self.path / "round.json", files.to_json(info.to_json()), durable=True)

    def confirmation(self) -> Confirmation | None:
        stored = files.read_json(self.confirmation_json) or {}
        if not set(Confirmation._fields) - Confirmation._field_defaults.keys() <= stored.keys():
            return None
        stored = migration.confirmation(stored)
        inner = stored.get("simplification")
        simplification = inner and Simplification(**_fields(Simplification._fields, inner))
        record = Confirmation(**_fields(Confirmation._fields, stored))
        earlier = tuple((first, end) for first, end in record.earlier_fresh)
        return record._replace(simplification=simplification, earlier_fresh=earlier)

    def save_confirmation(self, record: Confirmation) -> None:
        inner = record.simplification and record.simplification._asdict()
        text = files.to_json({"schema_version": 1, **record._asdict(), "simplification": inner})
        files.write_atomic(self.confirmation_json, text)

    def stopped(self) -> list[Run]:
        """The overdue runs that a deadline stopped: the last attempt of each."""
        found = {}
        for line in files.read_json_lines(self.stopped_jsonl):
            with contextlib.suppress(KeyError, TypeError):
                planned = PlannedRun(line["id"], line["rep"], line["instance"], line["stage"])
                found[planned] = Run.stopped(planned, line["seconds"])
        return list(found.values())

    def note_stopped(self, run: Run) -> None:
        line = {key: getattr(run, key) for key in ("id", "instance", "rep", "stage")}
        mend = "\n" if files.ends_torn(self.stopped_jsonl) else ""
        files.append(self.stopped_jsonl, mend + files.json_lines([line | {"seconds": run.wall}]))

    def configs(self) -> dict[str, Config]:
        configs = table.read_table(self.configs_tsv).configs
        return {config.id: config for config in with_stored_params(configs, self.path)}

    def clear_jobs(self) -> None:
        """Forget the jobs of earlier invocations. A cluster job whose file is gone ends itself."""
        shutil.rmtree(self.jobs, ignore_errors=True)
        self.jobs.mkdir(exist_ok=True)

    def log(self, *lines: str) -> None:
        files.append(self.errors_log, "".join(f"{line}\n" for line in lines))

    def log_once(self, lines: Sequence[str]) -> None:
        """Add to errors.log those lines that it lacks, as every rerun would repeat them."""
        self.errors_log.touch()
        if lines:
            logged = set(self.errors_log.read_text(encoding="utf-8", errors="replace").split("\n"))
            self.log(*(line for line in lines if line not in logged))


def with_stored_params(configs: list[Config], folder: Path) -> list[Config]:
    """The configs, with the parameters that `folder` records for rows of the same id and args."""
    known: dict[tuple[str, str], Params] = {
        (record["id"], record["args"]): {
            name: value if isinstance(value, str) else tuple(value)
            for name, value in record["params"].items()
        }
        for record in files.read_json_lines(folder / "params.jsonl")
        if {"id", "args", "params"} <= record.keys()
    }
    if not known:
        return configs
    return [config._replace(params=known.get((config.id, config.args))) for config in configs]


def params_lines(configs: Iterable[Config]) -> str:
    return files.json_lines(
        {"id": config.id, "args": config.args, "params": config.params}
        for config in configs
        if config.params is not None
    )


def all_rounds(sweep_out: Path) -> list[Round]:
    paths = sorted(sweep_out.glob("*/results.csv"))
    return [Round(path.parent) for path in paths if path.parent.name != "latest"]


def latest_round(sweep_out: Path) -> Round | None:
    link = sweep_out / "latest"
    # By name alone, so that a copied folder never leads back to its original.
    if link.is_symlink() and (path := sweep_out / link.readlink().name).is_dir():
        return Round(path)
    numbered = _numbered(sweep_out)
    return Round(numbered[max(numbered)]) if numbered else None


def next_round(sweep_out: Path) -> Round:
    return Round(sweep_out / f"round-{max(_numbered(sweep_out), default=0) + 1:03d}")


def point_latest(round_: Round) -> None:
    link, fresh = round_.path.with_name("latest"), round_.path.with_name(".latest.part")
    if link.is_symlink() and os.readlink(link) == round_.name:
        return
    if link.is_dir() and not link.is_symlink():  # a copy that followed the link
        link.rename(files.unused_name(link.with_name(".latest")))
    fresh.unlink(missing_ok=True)
    fresh.symlink_to(round_.name)
    fresh.replace(link)


def _numbered(sweep_out: Path) -> dict[int, Path]:
    matches = ((_NUMBERED.fullmatch(path.name), path) for path in sweep_out.glob("round-*"))
    return {int(match[1]): path for match, path in matches if match}


def _fields(names: tuple[str, ...], stored: files.Json) -> files.Json:
    known = {name: stored[name] for name in names if name in stored}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in known.items()}
