"""The names that snakesweep uses and Snakemake does not promise, and their check at start.

Each table gives, for a `module:Class`, its attributes. A Snakemake that lacks one is refused with a
message, before the round opens.
"""

import importlib
from functools import cache

from snakesweep.errors import SweepError

_WORKFLOW = "snakemake.workflow:Workflow"
_DAG = "snakemake.dag:DAG"
_RULE = "snakemake.rules:Rule"
_JOB = "snakemake.jobs:Job"
_SCHEDULER = "snakemake.scheduling.job_scheduler:JobScheduler"
_EXECUTORS = "snakemake_interface_executor_plugins.executors.base:"
_REMEDY = "Upgrade snakesweep, or install a Snakemake from 9.20 to 9.27"


ALWAYS = {
    _WORKFLOW: "is_main_process executor_plugin dryrun touch local_exec nodes rules scheduler dag "
    "configfiles config_settings output_settings resource_settings scheduling_settings",
    _DAG: "jobs needrun finished",
    _RULE: "name norun run_func wildcard_names is_checkpoint is_producer output",
    _JOB: "rule is_group is_shadow threads jobid",
    _SCHEDULER: "job_selector_greedy _user_kill _executor_error failed keepgoing running "
    "exit_gracefully",
    "snakemake.executors.local:Executor": "run_single_job use_threads cores get_job_args",
}
ON_A_CLUSTER = {
    _SCHEDULER: "_executor",
    _JOB: "output priority resources _resources",
    _WORKFLOW: "executor_settings",
    _RULE: "group",
    _EXECUTORS + "SubmittedJobInfo": "job external_jobid",
    _EXECUTORS + "AbstractExecutor": "run_jobs report_job_submission report_job_success "
    "report_job_error",
    "snakemake_interface_executor_plugins.executors.remote:RemoteExecutor": "cancel_jobs",
}
_TO_FORGET_JOBS = {
    _DAG: "_checked_jobs _dependencies _reason _priority _n_until_ready depending job_factory "
    "_seen_outputs _deferred_temp_jobs _jobid",
    "snakemake.jobs:JobFactory": "cache",
}


def require(names: dict[str, str]) -> None:
    if missing := _first_missing(names):
        version = importlib.import_module("snakemake").__version__
        raise SweepError(f"Snakemake {version} has no {missing}, which a sweep needs. {_REMEDY}.")


@cache
def can_forget_jobs() -> bool:
    """Whether the DAG's own tables are as we know them. If not, a long sweep takes more memory."""
    return _first_missing(_TO_FORGET_JOBS) is None


def _first_missing(names: dict[str, str]) -> str | None:
    for place, attributes in names.items():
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
    """The attributes of a class, with those that its constructors give to an instance."""
    found = {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
    for base in owner.__mro__:
        for constructor in ("__init__", "__post_init__"):
            if code := getattr(vars(base).get(constructor), "__code__", None):
                found.update(code.co_names)
    return found
