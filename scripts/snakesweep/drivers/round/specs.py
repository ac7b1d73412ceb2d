"""From a planned run or build to the spec that a runner carries out."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final, cast

from snakesweep.drivers.round.own_folder import Relocator
from snakesweep.drivers.round.resume import Resumption
from snakesweep.model.arguments import read_parameters, script_words
from snakesweep.model.config import Config, Value, as_text, run_name
from snakesweep.model.plan import PlannedRun
from snakesweep.run.checkout import REPOSITORY_VARIABLES
from snakesweep.run.content import names_files
from snakesweep.run.run_folder import PREPARE_LOG, SNAPSHOT_NAMES, STREAMS
from snakesweep.run.spec import Refusal, RunSettings, RunSpec
from snakesweep.run.variables import filled, joined, marked, names_in, shown
from snakesweep.settings.declaration import plain_values
from snakesweep.settings.files import fill_file, unparsable
from snakesweep.settings.recipe import InvalidConfig
from snakesweep.settings.revisions import checkout_command
from snakesweep.settings.template import WithOptions, fill, fill_text
from snakesweep.store.files import Json, read_json
from snakesweep.store.fingerprint import DataLabel, outputs, possible_paths
from snakesweep.store.snapshots import log_end

_COMMANDS: Final = ("argv", "prepare", "check", "judge", "service", "ready")


class SpecMaker:
    def __init__(self, found: Resumption) -> None:
        self._settings = found.settings
        self._round = found.round
        self._fingerprints = found.fingerprints
        self._recipe = found.settings.recipe
        spellings = Counter(map(str.casefold, found.configs))
        self._clashing = {folded for folded, count in spellings.items() if count > 1}
        self._instances, self._frozen = found.instances, found.frozen
        #: Paths that were no files when a run first named them, and so are no inputs.
        self._absent: set[str] = set()
        self.git: Json = {}
        plain = plain_values(found.settings.given)
        self._plain = {name: plain[name] for name in RunSettings.__annotations__}

    def run(self, config: Config, run: PlannedRun) -> RunSpec:
        settings, recipe = self._settings, self._recipe
        config, level = config._replace(level=run.level), run.level or recipe.last_level
        name = run_name(run, level, clashes=config.id.casefold() in self._clashing)
        folder = self._round.snapshots.path / name
        values = self._values(
            config, rep=str(run.rep), run_dir=str(folder), **self._of_instance(run)
        )
        cwd = folder if settings.own_folder else settings.cwd
        measure = recipe.measure.copy()
        if "path" in measure:
            measure["path"] = joined(cwd, fill_text(measure["path"], values))
        if recipe.judge and measure["kind"] == "tune-line":
            measure["stream"] = "both"
        stdin = str(settings.stdin or "")
        if recipe.stdin:
            stdin = joined(settings.workdir, os.path.expanduser(fill_text(recipe.stdin, values)))
        params = config.params if config.params is not None else read_parameters([config.args])[0]
        spec = RunSpec(
            folder=str(folder),
            name=config.id,
            rep=run.rep,
            instance=run.instance,
            stage=run.public_stage,
            fidelity=level,
            argv=[],
            cwd=str(cwd),
            env=recipe.environment(values),
            ranks=config.ranks,
            omp=config.omp,
            stdin=stdin or None,
            check=fill(recipe.check, values),
            judge=fill(recipe.judge, values),
            prepare=fill(recipe.prepare, values),
            service=fill(recipe.service, values),
            ready=fill(recipe.ready, values),
            fills_port=recipe.fills_port,
            pin=config.cores if settings.pin else 0,
            ok_exit=list(recipe.ok_exit),
            measure=measure,
            sizes={n: joined(cwd, fill_text(p, values)) for n, p in recipe.sizes.items()},
            timeout=settings.time_limit,
            tags={n: "true" if isinstance(v, bool) else as_text(v) for n, v in params.items()},
            git=self.git,
            files={name: fill_file(name, text, values) for name, text in settings.files.items()},
            only_logs=settings.only_logs,
            build=fill(recipe.build, values),
        )
        spec = cast(RunSpec, self._plain | spec)
        try:
            spec["argv"] = recipe.argv(config, values)
        except InvalidConfig as fault:
            spec["refusal"] = Refusal(outcome="invalid-config", exit_code=2, detail=str(fault))
        else:
            if recipe.stdin and not os.path.isfile(filled(stdin)):
                detail = f"the setting 'stdin' gives {shown(stdin)}, which is no file"
                spec["refusal"] = Refusal(outcome="invalid-config", exit_code=2, detail=detail)
            elif broken := unparsable(settings.files, spec["files"]):
                spec["refusal"] = Refusal(outcome="invalid-config", exit_code=2, detail=broken)
            elif refusal := self._failed_build(config):
                spec["refusal"] = refusal
        self._adapt(spec, config)
        if settings.own_folder:
            self._relocate(spec, [as_text(value) for value in (config.params or {}).values()])
        return spec

    def _adapt(self, spec: RunSpec, config: Config) -> None:
        """Point the spec at a revision's repository, the conda environment and frozen copies."""
        if self._recipe.revision:
            spec["unset"] = list(REPOSITORY_VARIABLES)
        if environment := self._settings.environment:
            spec["activation"] = marked(dict(environment.variables), self._recipe.variables)
            spec["conda"] = [environment.tool, "run", "-p", environment.prefix]
        if not (frozen := self._frozen).roots:
            return
        values = [as_text(value) for value in (config.params or {}).values()]
        search = _search_path(filled(spec))
        for key in (key for key in (*_COMMANDS, "build") if key in spec):
            spec[key] = _rewritten(spec[key], lambda argv: frozen.command(argv, values, search))
        texts = _rewritten(
            list(spec["env"].values()), lambda texts: [frozen.text(text, values) for text in texts]
        )
        spec["env"] = dict(zip(spec["env"], texts, strict=True))
        if stdin := spec.get("stdin"):
            spec["stdin"] = marked(str(frozen.located(Path(filled(stdin)))), names_in(stdin))

    def inputs(self, spec: RunSpec) -> list[str]:
        """Labels of the declared inputs, but for those that its own commands write."""
        paths = filter(None, (self._settings.stdin, *self._settings.inputs))
        written = self._written(filled(spec))
        return [label for label in map(self._fingerprints.label, paths) if label not in written]

    def _written(self, spec: RunSpec) -> set[str]:
        """Labels of a run's outputs, and of all that `prepare` is given, as to restore it."""
        words = [w for text in spec.get("prepare", [])[1:] for w in (text, *script_words(text))]
        return self._outputs(spec) | set(map(self._label, words))

    def _outputs(self, spec: RunSpec, *, surely: bool = False) -> set[str]:
        """Labels of the files that a run's commands or its measure name as outputs."""
        commands = (spec[key] for key in _COMMANDS if key in spec)
        words = [word for command in commands for word in outputs(command, surely=surely)]
        words += [*spec.get("sizes", {}).values(), *filter(None, [spec["measure"].get("path")])]
        return set(map(self._label, words))

    def _label(self, word: str) -> str:
        return self._fingerprints.label(self._settings.cwd / word)

    def _relocate(self, spec: RunSpec, values: list[str]) -> None:
        settings = self._settings
        launched, names = filled(spec), names_in(spec)
        result = os.path.relpath(launched["measure"].get("path", "/"), spec["folder"])
        sized = [os.path.relpath(path, spec["folder"]) for path in launched["sizes"].values()]
        mover = Relocator(settings.workdir, [*settings.files, *SNAPSHOT_NAMES, result, *sized])
        links = mover.links([word for key in _COMMANDS for word in launched[key]], settings.inputs)
        links = {name: str(self._frozen.located(Path(to))) for name, to in links.items()}
        spec["links"], typed = marked(links, names), spec["argv"]
        for key in _COMMANDS:
            spec[key] = _rewritten(spec[key], lambda argv: mover.command(argv, values))
        moved = (word.rpartition("=")[2] for word in spec["argv"] if word not in typed)
        spec["shared"] = [*moved, *spec["links"].values()]
        needed = os.path.dirname(launched["measure"].get("path", spec["folder"] + "/"))
        spec["needs"] = [marked(needed, names_in(spec["measure"]))]

    def build(self, config: Config) -> RunSpec:
        folder, values = self._build_folder(config), self._values(config)
        assert folder
        spec = RunSpec(
            folder=str(folder),
            name=folder.name,
            argv=fill(self._recipe.build, values),
            cwd=str(self._settings.cwd),
            env=self._recipe.build_environment(values),
            measure={"kind": "wall"},
            timeout=None,
            needs=[as_text(values["build_dir"])],
            product=as_text(values["build_dir"]),
        )
        self._adapt(spec, config)
        if commit := self._recipe.commit(config):
            spec["prepare"] = checkout_command(self._settings.workdir, commit, folder / "out")
            spec["files"] = {".gitignore": "*\n"}  # or `git add` would take it for a submodule
        return spec

    def files(
        self,
        spec: RunSpec,
        *,
        is_build: bool = False,
        with_check: bool = True,
        guesses: bool = True,
    ) -> Iterator[str]:
        """Labels of the files whose content decides what a spec does."""
        names, spec = names_in(spec), filled(spec)
        labels = list(self._programs(spec, is_build, with_check, guesses))
        if guesses and with_check and not is_build:
            labels += map(DataLabel, sorted(self._data_files(spec) - set(labels)))
        inside = self._fingerprints.label(self._round.path) + os.sep
        for label in labels:
            name = label.removeprefix("./")
            is_own = label.startswith(inside) or name in spec.get("files", ())
            if not is_own and name not in self._instances.bare:
                yield type(label)(self._fingerprints.masked(label, names))

    def _data_files(self, spec: RunSpec) -> set[str]:
        """Labels of the files that a run names, but for its instance, `inputs` and outputs."""
        words = [word for key in _COMMANDS for word in spec[key][1:]]
        words += spec["env"].values()
        if self._recipe.stdin:
            words.append(spec["stdin"] or "")
        paths = possible_paths(words) - self._absent
        self._absent |= {path for path in paths if not names_files(self._settings.cwd, path)}
        known = self._outputs(spec, surely=True)
        if spec["instance"] and (path := self._instances.by_key[spec["instance"]].path):
            known.add(self._fingerprints.label(path))
        files = (Path(os.path.normpath(self._settings.cwd / path)) for path in paths - self._absent)
        others = (
            file for file in files if not any(map(file.is_relative_to, self._settings.inputs))
        )
        return set(map(self._fingerprints.label, others)) - known

    def _programs(
        self, spec: RunSpec, is_build: bool, with_check: bool, guesses: bool
    ) -> Iterator[str]:
        commands = [spec["argv"]]
        if with_check:
            commands.append(spec.get("check", []))
        commands += [spec.get("judge", []), spec.get("service", [])]
        if not is_build:
            commands.append(spec.get("prepare", [])[:1])
            if launcher := self._recipe.launcher:  # the program after it may be a name on PATH
                commands.append(spec["argv"][len(launcher) :])
        written = set() if is_build else self._written(spec)
        for argv in commands:
            labels = self._fingerprints.programs(
                argv, self._settings.cwd, _search_path(spec), sources=is_build, guesses=guesses
            )
            yield from (label for label in labels if label not in written)

    def _of_instance(self, run: PlannedRun) -> dict[str, str]:
        if not run.instance:
            return {}
        instance, settings = self._instances.by_key[run.instance], self._settings
        is_elsewhere = instance.path and (settings.own_folder or settings.cwd != settings.workdir)
        return {
            "instance": WithOptions(
                str(instance.path) if is_elsewhere else instance.bare, instance.options
            ),
            "instance_name": instance.name,
            "seed": str(self._instances.seed(run)),
        }

    def _values(self, config: Config, **late: str) -> dict[str, Value]:
        if folder := self._build_folder(config):
            late["build_dir"] = str(folder / "out")
        return self._recipe.values(config, **late)

    def _build_folder(self, config: Config) -> Path | None:
        key = self._recipe.build_key(config)
        return self._round.builds / key if key else None

    def _failed_build(self, config: Config) -> Refusal | None:
        folder = self._build_folder(config)
        meta = read_json(folder / "meta.json") if folder else None
        if not folder or not meta or not meta["exit_code"]:
            return None
        return Refusal(
            outcome="build-failed",
            exit_code=meta["exit_code"],
            detail=f"{meta['detail']}; the build's log is in builds/{folder.name}",
            log="".join(log_end(folder / name) for name in (PREPARE_LOG, *STREAMS)),
        )


def _rewritten(words: list[str], change: Callable[[list[str]], list[str]]) -> list[str]:
    """The words after a `change` that needs to see the paths which their variables give."""
    before = filled(words)
    return [
        word if new == old else marked(new, names_in(word))
        for word, old, new in zip(words, before, change(before), strict=True)
    ]


def _search_path(spec: RunSpec) -> str | None:
    """The PATH that a run gets; None if it is the sweep's own."""
    return spec["env"].get("PATH") or spec.get("activation", {}).get("PATH")
