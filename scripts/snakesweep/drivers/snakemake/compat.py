"""The names that snakesweep uses and Snakemake does not promise, and their check at start.

Each group says what is lost without it. Code that uses an optional group asks `has` first.
"""

import importlib
from functools import cache
from typing import NamedTuple

from snakesweep.errors import SweepError

_WORKFLOW = "snakemake.workflow:Workflow"
_DAG = "snakemake.dag:DAG"
_RULE = "snakemake.rules:Rule"
_JOB = "snakemake.jobs:Job"
_SCHEDULER = "snakemake.scheduling.job_scheduler:JobScheduler"
_SETTINGS = "snakemake.settings.types:"
_EXECUTORS = "snakemake_interface_executor_plugins.executors.base:"
_REMEDY = "Upgrade snakesweep, or install a Snakemake from 9.20 to 9.27"


class Names(NamedTuple):
    #: What happens without them.
    loss: str
    #: For each `module:Class`, its attributes, separated by spaces.
    attributes: tuple[tuple[str, str], ...]


def _names(loss: str, attributes: dict[str, str]) -> Names:
    return Names(loss, tuple(attributes.items()))


ESSENTIAL = _names(
    "no sweep can run",
    {
        _WORKFLOW: "is_main_process executor_plugin dryrun touch local_exec nodes rules scheduler "
        "configfiles config_settings execution_settings output_settings resource_settings",
        _RULE: "name norun run_func wildcard_names is_checkpoint is_producer output",
        _JOB: "rule is_group",
        _SETTINGS + "ConfigSettings": "config_args",
        _SETTINGS + "OutputSettings": "verbose",
        _SETTINGS + "ResourceSettings": "cores",
    },
)
THREADS = _names(
    "a sweep runs only with --force-use-threads",
    {
        "snakemake.executors.local:Executor": "run_single_job use_threads cores get_job_args",
        _JOB: "is_shadow threads",
    },
)
CLUSTER = _names(
    "no sweep can run on a cluster",
    {
        _SCHEDULER: "_executor",
        _JOB: "output priority resources _resources",
        _WORKFLOW: "executor_settings",
        _RULE: "group",
        _SETTINGS + "ResourceSettings": "_parsed_overwrite_resources",
        _EXECUTORS + "SubmittedJobInfo": "job external_jobid",
        _EXECUTORS + "AbstractExecutor": "run_jobs report_job_submission report_job_success "
        "report_job_error",
        "snakemake_interface_executor_plugins.executors.remote:RemoteExecutor": "cancel_jobs",
    },
)
GREEDY = _names(
    "runs start more slowly unless you pass --scheduler greedy",
    {_SCHEDULER: "_job_selector job_selector_greedy"},
)
RATE_LIMIT = _names(
    "runs start no faster than --max-jobs-per-timespan allows",
    {_WORKFLOW: "scheduling_settings", _SETTINGS + "SchedulingSettings": "max_jobs_per_timespan"},
)
FORGETTING = _names(
    "a long sweep takes more memory",
    {
        _WORKFLOW: "dag",
        _DAG: "_checked_jobs _dependencies _reason _priority _n_until_ready depending job_factory "
        "_seen_outputs _deferred_temp_jobs _jobid",
        "snakemake.jobs:JobFactory": "cache",
    },
)
FAILURES = _names(
    "a sweep is slower to stop when Snakemake fails",
    {_SCHEDULER: "_user_kill _executor_error failed keepgoing exit_gracefully"},
)
JOB_LOG = _names(
    "the log lists every job of the sweep",
    {_WORKFLOW: "dag", _DAG: "jobs needrun finished", _SCHEDULER: "running", _JOB: "jobid"},
)
TIDY_EXIT = _names(
    "a sweep that is stopped leaves Snakemake's lock and temporary files behind",
    {_WORKFLOW: "persistence _snakemake_tmp_dir"},
)
_OPTIONAL = (GREEDY, RATE_LIMIT, FORGETTING, FAILURES, JOB_LOG, TIDY_EXIT)


def has(names: Names) -> bool:
    return _first_missing(names) is None


def require(names: Names) -> None:
    if not has(names):
        raise SweepError(f"{_describe(names)}. {_REMEDY}.")


def warnings() -> list[str]:
    """A line for each optional group that this Snakemake lacks."""
    return [f"{_describe(names)}; results are the same" for names in _OPTIONAL if not has(names)]


def _describe(names: Names) -> str:
    version = getattr(importlib.import_module("snakemake"), "__version__", "here")
    return f"Snakemake {version} has no {_first_missing(names)}, so {names.loss}"


@cache
def _first_missing(names: Names) -> str | None:
    for place, attributes in names.attributes:
        module, _, name = place.partition(":")
        try:
            known = _attributes(getattr(importlib.import_module(module), name))
        except (ImportError, AttributeError):
            return f"{module}.{name}"
        for attribute in attributes.split():
            if attribute not in known:
                return f"{name}.{attribute}"
    return None


@cache
def _attributes(owner: type) -> set[str]:
    """Those of its instances too, read from its constructors: most instances do not exist yet."""
    found = {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
    for base in owner.__mro__:
        for constructor in ("__init__", "__post_init__"):
            if code := getattr(vars(base).get(constructor), "__code__", None):
                found.update(code.co_names)
    return found
