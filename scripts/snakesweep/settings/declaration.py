"""Every setting, declared once. The checks, the flags and the schema follow from this.

To add a setting, give `PlainSettings` a field like `warmup`, and read `settings.NAME` where it is
needed. For the code that launches a run, also name it in `RunSettings` of run/spec.py. Then run
`python -m snakesweep.settings.schema`, and list it in config/README.md.
"""

import dataclasses
import enum
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from snakesweep.settings import forms


class NewRound(enum.Enum):
    """When a change of a setting opens a new round, because results would mean something else."""

    NEVER = "never"
    ON_CHANGE = "on any change"
    BY_COMMAND = "if the command of a measured config changes"
    #: drivers/round/compatibility.py has a function for each of these.
    BY_RULE = "on some changes"


NEVER, ON_CHANGE, BY_COMMAND, BY_RULE = NewRound


@dataclass(frozen=True)
class Setting:
    help: str
    #: None if it has none, or if `Settings` works it out from other settings.
    default: Any = None
    #: The default for a plain table, where runledger's differs from a space's.
    table_default: Any = None
    new_round: NewRound = NEVER
    #: A study launches nothing, so it checks the form of such a setting and then passes over it.
    only_commands: bool = False
    #: A table warns that it ignores such a setting.
    only_spaces: bool = False
    #: The manual's name, if stored rounds have the setting under another.
    also_named: str | None = None
    #: If `snakesweep sweep` has a flag for it, what its help calls the value.
    flag: str | None = None
    other_flag: str | None = None
    #: The field's annotation, without `| None`.
    type: Any = None

    @property
    def choices(self) -> tuple[str, ...]:
        """The keywords that it takes, alone or in a list. Empty if it takes other values."""
        inner = self.type
        while typing.get_origin(inner) is not Literal:
            if not typing.get_args(inner):
                return ()
            inner = typing.get_args(inner)[0]
        return typing.get_args(inner)

    @property
    def form(self) -> forms.Form:
        if typing.get_origin(self.type) is Literal:
            return forms.Form(" or ".join(self.choices), forms.keyword)
        form: forms.Form = self.type.__metadata__[-1]
        return form


def setting(help: str, default: Any = None, **facts: Any) -> Any:
    """The field of one setting. `facts` are further attributes of `Setting`."""
    return dataclasses.field(default=default, metadata={"setting": Setting(help, default, **facts)})


def command_setting(help: str, default: Any = None, **facts: Any) -> Any:
    """The field of a setting that is about launching a program."""
    return setting(help, default, only_commands=True, **facts)


@dataclass(frozen=True, kw_only=True)
class PlainSettings:
    """The settings that are used as they are. `Settings` inherits them."""

    search: Literal["grid", "lhs", "random", "adaptive"] = setting(
        "How configs are drawn from the space.", "grid", only_spaces=True
    )
    samples: forms.Samples | None = setting("How many distinct configs.", only_spaces=True)
    seed: forms.Seed = setting("Seeds the configs, and the order of runs and instances.", 0)
    elapse: forms.Deadline | None = setting(
        "When the whole sweep must be done, from now: 90, 30m, 2h.",
        also_named="deadline",
        flag="TIME",
    )
    max_runs: forms.Count | None = setting("The most runs that the round may make.", flag="N")
    margin: forms.Margin = setting("Seconds before the deadline at which runs are stopped.", 2.0)
    warmup: Annotated[int, Meta(ge=0, le=1000), forms.whole_number("from 0 to 1000")] = (
        command_setting("Discarded runs before each repetition.", 0, new_round=ON_CHANGE, flag="N")
    )
    agree: forms.Answers = setting(
        "What must equal the baseline's: stdout, exit_code or a metric.",
        (),
        new_round=ON_CHANGE,
        flag="NAME",
    )
    per_instance: forms.Switch = setting("Each instance gets a winner of its own.", False)
    exclusive: forms.Switch = setting("One run at a time.", False)
    pin: forms.Switch = command_setting("CPUs of its own for each run.", False, new_round=ON_CHANGE)
    memory: forms.Memory | None = command_setting(
        "The most memory that a run may hold.", new_round=BY_RULE
    )
    conda: forms.Conda | None = command_setting("The runs' conda environment.", new_round=BY_RULE)
    pack: forms.Duration | None = command_setting("How long a cluster job takes on further runs.")
    round: forms.RoundName | None = setting(
        "The round's name, or 'new'. Default: resume the latest.", flag="NAME", other_flag="name"
    )


@dataclass(frozen=True, kw_only=True)
class _AllSettings(PlainSettings):
    """With those that loading turns into something else: a space, a recipe, a goal or a path."""

    # What to try
    configs: forms.Table | None = setting("The table of configs.", new_round=BY_COMMAND)
    space: forms.Space | None = setting("The parameters and their values.", new_round=BY_RULE)
    constraints: forms.Constraints = setting("What every config satisfies.", (), only_spaces=True)
    baseline: forms.Baseline | None = setting("The config that you use today.")
    start: forms.Starts = setting("Configs to try first.", ())
    fidelity: forms.Levels | None = setting("Cheap levels to try first.", new_round=BY_RULE)
    instances: forms.Instances | None = setting("The inputs of each config.", new_round=BY_RULE)
    test_instances: forms.Instances | None = setting("Inputs for the winner and the baseline only.")
    rep: forms.Repetitions = setting("Repetitions of each config.", 1, flag="N")
    omp: forms.Count = setting("Threads of each rank.", 1, new_round=BY_COMMAND)
    ranks: forms.Count = setting("MPI ranks.", 1, new_round=BY_COMMAND)
    target: forms.Label | None = setting("A label for the rows.")

    # What to run
    command: forms.Template | None = command_setting(
        "The program and its fixed arguments.", new_round=BY_COMMAND
    )
    args: forms.Template | None = command_setting(
        "The arguments of a config.", new_round=BY_COMMAND, only_spaces=True
    )
    style: forms.Style = setting(
        "How a parameter becomes arguments.",
        "--{name} {value}",
        new_round=BY_COMMAND,
        only_spaces=True,
    )
    launcher: forms.Template | None = command_setting(
        "Words before the program, such as 'srun -n {ranks}'.", new_round=BY_COMMAND, flag="TEXT"
    )
    bin: forms.Program | None = setting("The program's name.", new_round=BY_COMMAND)
    bindir: forms.Folder | None = command_setting(
        "Where the programs of the bin column are.", new_round=BY_COMMAND, flag="DIR"
    )
    bin_template: forms.Template | None = command_setting(
        "The program as a template, such as 'build/{bin}'.", new_round=BY_COMMAND, flag="TEXT"
    )
    env: forms.Variables | None = command_setting("Variables of each run.", new_round=ON_CHANGE)
    stdin: forms.File | None = command_setting("A file that every run reads.", new_round=BY_RULE)
    files: forms.InputFiles | None = command_setting(
        "Input files that are filled for each run.", new_round=ON_CHANGE
    )
    cwd: forms.WorkingFolder = command_setting(
        "Where the program runs.", ".", new_round=ON_CHANGE, flag="DIR"
    )
    build: forms.Template | None = command_setting(
        "An untimed command, run once for each distinct rendering.", new_round=ON_CHANGE
    )
    prepare: forms.Template | None = command_setting(
        "An untimed command before each run.", new_round=ON_CHANGE
    )
    service: forms.Service | None = command_setting(
        "A server for the run to talk to.", new_round=ON_CHANGE
    )
    inputs: forms.Paths = setting("Further files that a result depends on.", (), new_round=BY_RULE)
    freeze: forms.Paths = command_setting("Files that are copied into the round.", ())
    timeout: forms.Duration | None = setting(
        "Kill one run after this. Default: the budget.", new_round=BY_RULE, flag="TIME"
    )

    # What is best
    measure: forms.Measure = command_setting(
        "How a run's figures are read: tune-line, wall, json:PATH, file:PATH or a benchmark tool.",
        "tune-line",
        new_round=ON_CHANGE,
        flag="TEXT",
    )
    check: forms.Template | None = command_setting(
        "An untimed command that fails if a run was incorrect.", new_round=ON_CHANGE
    )
    judge: forms.Template | None = command_setting(
        "An untimed command that scores the program's stdout.", new_round=ON_CHANGE
    )
    ok_exit: forms.ExitCodes = command_setting(
        "The exit codes that mean success.", (0,), new_round=ON_CHANGE
    )
    sizes: forms.Sizes | None = command_setting("Files whose sizes are metrics.", new_round=BY_RULE)
    objective: forms.Objective = setting(
        "What is best: max-score, min-score, min-elapsed, score-per-sec, min:METRIC or max:METRIC.",
        "max-score",
        flag="TEXT",
    )
    require: forms.Limits = setting("Limits that a winner must meet.", ())
    tradeoff: forms.Objectives = setting("Objectives whose front is wanted.", ())
    fold: Literal["mean", "median", "representative"] = setting(
        "How the figures of repetitions become one.", "mean", table_default="representative"
    )
    aggregate: Literal["mean", "geomean", "median", "worst"] = setting(
        "How the figures of instances, or of a suite's benchmarks, become one.", "mean"
    )
    penalty: forms.Penalty | None = setting("What a failed run counts as.")
    tolerance: forms.Share | None = setting("The smallest difference that matters.")

    # How the time is spent
    budget: forms.Duration | None = setting(
        "Time planned for one run. Default: the timeout.", flag="TIME"
    )
    cutoff: Literal["strict", "fill"] = setting(
        "Whether the budget or the times seen decide if a config still fits.",
        "fill",
        table_default="strict",
    )
    order: Literal["table", "interleaved"] | None = setting(
        "Whether a config's repetitions run together.", table_default="table"
    )
    race: forms.Switch | None = setting("Give further runs only to configs that could still win.")
    confirm: forms.Confirmation | None = setting("Fresh runs that pick and measure the winner.")
    simplify: forms.Switch | None = setting("Take back the winner's changes that do not matter.")

    # Rounds
    retry: forms.Notes = setting("The notes values to measure again.", ())
    keep: Literal["all", "logs"] = command_setting("What is kept of a good run.", "all")
    sweep_out: forms.Folder = setting("Where rounds go.", "sweeps", flag="DIR")
    state: forms.Folder = setting("Where the incumbent goes.", "state", flag="DIR")


def _declared(field: dataclasses.Field[Any]) -> Setting:
    is_optional = type(None) in typing.get_args(field.type)
    own_type = typing.get_args(field.type)[0] if is_optional else field.type
    declared: Setting = field.metadata["setting"]
    return dataclasses.replace(declared, type=own_type)


#: By the name under which a round stores it.
SETTINGS = {field.name: _declared(field) for field in dataclasses.fields(_AllSettings)}
#: From each name that a user may write to that name.
NAMES = {name: name for name in SETTINGS}
NAMES |= {one.also_named: name for name, one in SETTINGS.items() if one.also_named}


def value_of(given: Mapping[str, Any], name: str, *, for_table: bool = False) -> Any:
    """The value that was given for a setting, or else its default."""
    declared = SETTINGS[name]
    if name in given:
        return given[name]
    if for_table and declared.table_default is not None:
        return declared.table_default
    return declared.default


def plain_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each of `PlainSettings`."""
    return {field.name: value_of(given, field.name) for field in dataclasses.fields(PlainSettings)}
