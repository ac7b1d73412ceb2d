"""From a config to the commands that measure it."""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from snakesweep.model.arguments import split_args
from snakesweep.model.config import Config, Params, Value, as_text, is_same
from snakesweep.run.spec import Measure
from snakesweep.run.variables import shell_line
from snakesweep.settings.template import (
    BUILT_IN,
    PER_INSTANCE,
    Arguments,
    Inactive,
    Words,
    active_words,
    fill,
    fill_text,
    placeholders,
    variables,
)

#: Known only when a run starts. They are the only names filled in a table's args column.
_LATE = ("rep", "run_dir", "build_dir", *PER_INSTANCE)

#: The build of revisions that need only be checked out.
NO_BUILD = ("true",)


class InvalidConfig(Exception):
    """This row gives no command line."""


@dataclass(frozen=True)
class Recipe:
    """The templates of a sweep. `args` is None when the configs come from a table."""

    launcher: Words = ()
    bin_template: Words = ()
    command: Words = ()
    bindir: str = ""
    args: Words | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    build: Words = ()
    check: Words = ()
    measure: Measure = field(default_factory=lambda: Measure(kind="tune-line"))
    judge: Words = ()
    prepare: Words = ()
    ok_exit: tuple[int, ...] = (0,)
    #: The path of the input, if it is a template.
    stdin: str = ""
    #: By name, a digest of each template of `files`; and the placeholders in all of them.
    files: Mapping[str, str] = field(default_factory=dict)
    file_names: Words = ()
    #: By the name of a metric, the path of the file whose size it is.
    sizes: Mapping[str, str] = field(default_factory=dict)
    #: The parameters that may be inactive; see `conditional_names`.
    conditional: Mapping[str, bool] = field(default_factory=dict)
    #: The values at which parameters give no word in `args`.
    defaults: Mapping[str, Value] = field(default_factory=dict)
    #: The name in `fidelity`, and its levels.
    fidelity: str = ""
    levels: Words = ()
    #: The commands of `service`, and whether `{port}` is theirs and no parameter.
    service: Words = ()
    ready: Words = ()
    fills_port: bool = False
    #: The name of the git parameter.
    revision: str = ""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Recipe":
        """A field that did not exist when the round was written gets its default."""
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
        }
        return cls(**fields)

    @classmethod
    def of_study(cls, names: Sequence[str] | None) -> "Recipe":
        """It launches nothing. Its `args` only describe a config, as in `x=1 y=2`."""
        args = None if names is None else tuple(f"{name}={{{name}}}" for name in names)
        conditional = dict.fromkeys(names or (), False)
        return cls(args=args, conditional=conditional, measure=Measure(kind="study"))

    @property
    def last_level(self) -> str:
        return self.levels[-1] if self.levels else ""

    @property
    def is_study(self) -> bool:
        return self.measure["kind"] == "study"

    def to_json(self) -> dict[str, Any]:
        as_stored: dict[str, Any] = json.loads(json.dumps(dataclasses.asdict(self)))
        return as_stored

    @cached_property
    def templates(self) -> dict[str, Words]:
        return {
            "launcher": self.launcher,
            "bin_template": self.bin_template,
            "command": self.command,
            "args": self.args or (),
            "env": tuple(self.env.values()),
            "build": self.build,
            "check": self.check,
            "judge": self.judge,
            "prepare": self.prepare,
            "service": self.service,
            "ready": self.ready,
            "stdin": (self.stdin,),
            "files": self.file_names,
            "sizes": tuple(self.sizes.values()),
            "measure": (self.measure.get("path", ""),),
        }

    @cached_property
    def names(self) -> set[str]:
        """Every `{name}` in any template."""
        return placeholders([word for words in self.templates.values() for word in words])

    @cached_property
    def variables(self) -> set[str]:
        """The NAME of every `{env:NAME}` in any template."""
        return variables([word for words in self.templates.values() for word in words])

    @cached_property
    def places_args(self) -> bool:
        """Whether a command names `{args}`, so that they do not follow the program too."""
        return "args" in placeholders(
            [*self.build, *self.command, *self.bin_template, *self.prepare, *self.service]
        )

    def own_names(self, has_instances: bool) -> set[str]:
        """The placeholders that the sweep itself fills, other than `{args}`."""
        names = set(BUILT_IN)
        if self.fidelity:
            names.add(self.fidelity)
        if self.fills_port:
            names.add("port")
        if has_instances:
            names.update(PER_INSTANCE)
        return names

    def values(self, config: Config, **late: str) -> dict[str, Value]:
        columns = {"bin": config.bin, "ranks": str(config.ranks), "omp": str(config.omp)}
        params = config.params or {}
        inactive = {name: Inactive(has_option) for name, has_option in self.conditional.items()}
        values = {**late, **inactive, **params, "id": config.id, **columns, **self._own(late)}
        if self.revision in params:
            values[self.revision] = self.commit(config)
        if self.fidelity:
            values[self.fidelity] = config.level or self.last_level
        if self.places_args and "args" not in values:
            with contextlib.suppress(InvalidConfig):  # `argv` meets it again
                values["args"] = Arguments(self.arguments(config, values))
        return values

    def commit(self, config: Config) -> str:
        """The commit that a config is built from. Empty without a git parameter."""
        return as_text((config.params or {}).get(self.revision, "")).rpartition("@")[2]

    @staticmethod
    def _own(late: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in late.items() if name not in PER_INSTANCE}

    def argv(self, config: Config, values: Params) -> list[str]:
        program = fill(self.bin_template or self.command, values)
        if not program and config.bin:
            program = [os.path.join(self.bindir, os.path.expanduser(config.bin))]
        if not program:
            raise InvalidConfig("it names no program; fill its bin column or set 'command'")
        args = self.arguments(config, values)
        if isinstance(values.get("args"), Arguments):  # a template has placed them
            args = []
        return [*fill(self.launcher, values), *program, *args]

    def arguments(self, config: Config, values: Params) -> list[str]:
        if self.args is not None and (params := config.params) is not None:
            # JSON holds a value of several words as a list.
            usual = (
                n
                for n, v in self.defaults.items()
                if n in params and is_same(params[n], v if isinstance(v, str) else tuple(v))
            )
            return fill(self.args, {**values, **dict.fromkeys(usual, Inactive(False))})
        try:
            words = split_args(config.args)
        except ValueError as error:
            raise InvalidConfig(
                f"args has an unclosed quote or ends in a backslash: {config.args}"
            ) from error
        return fill(
            words,
            {name: values[name] for name in (*_LATE, self.fidelity) if name in values},
            ambient=False,
        )

    def environment(self, values: Params) -> dict[str, str]:
        """A variable that is left with nothing by an inactive parameter is not set."""
        kept = {name: active_words([text], values) for name, text in self.env.items()}
        return {name: fill_text(words[0], values) for name, words in kept.items() if words}

    def side_commands(self, values: Params) -> list[Any]:
        """All that a config is measured with, besides its argv."""
        commands = (
            fill(words, values)
            for words in (self.build, self.check, self.judge, self.prepare, self.service)
        )
        return [self.environment(values), *commands, fill_text(self.stdin, values)]

    def build_arguments(self, config: Config) -> list[str]:
        """The words of `build` that name parameters, if those of the run's command name none."""
        names = set(config.params or ())
        if placeholders([*self.command, *self.bin_template]) & names:
            return []
        following = [*self.build[1:], ""]
        own = [
            word
            for word, after in zip(self.build, following, strict=False)
            if placeholders([word]) & names
            or (word.startswith("--") and "=" not in word and after.strip("{}") in names)
        ]
        return fill(own, self.values(config))

    def build_key(self, config: Config) -> str | None:
        """The name of a config's build. Configs with the same key share one."""
        if not self.build:
            return None
        rendering = json.dumps(fill(self.build, self.values(config))) + self.commit(config)
        return hashlib.sha256(rendering.encode()).hexdigest()[:12]

    def build_environment(self, values: Params) -> dict[str, str]:
        """The variables that are the same for all configs that share a build."""
        fixed = placeholders(self.build)
        if "args" in fixed:
            fixed |= placeholders(self.args or ())
        filled = self.environment(values)
        return {name: filled[name] for name in filled if placeholders([self.env[name]]) <= fixed}

    def generate(self, defaults: Config, config_id: str, params: Params) -> Config:
        """The config for a point of a space; `defaults` gives the columns that it does not."""
        config = defaults._replace(
            id=config_id,
            params=params,
            bin=as_text(params.get("bin", defaults.bin)),
            ranks=int(as_text(params["ranks"])) if "ranks" in params else defaults.ranks,
            omp=int(as_text(params["omp"])) if "omp" in params else defaults.omp,
        )
        return config._replace(args=shell_line(self.arguments(config, self.values(config))))
