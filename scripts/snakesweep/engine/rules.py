"""What the rules call. One object serves the live sweep, Snakemake's views and cluster nodes."""

import atexit
import contextlib
import gc
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snakesweep.control.watchdog import Watchdog, signal_pipe
from snakesweep.engine.host import Engine
from snakesweep.engine.resources import Resources, Wildcards
from snakesweep.errors import SweepError, explain
from snakesweep.ledger import files
from snakesweep.ledger.rounds import Round, latest_round
from snakesweep.report.console import Console
from snakesweep.settings.loading import is_whole_sweep, load_settings, sweep_out
from snakesweep.settings.typed_text import as_typed, check_yaml
from snakesweep.sweep import node
from snakesweep.sweep.clock import Clock
from snakesweep.sweep.cluster import order_path
from snakesweep.sweep.jobs import Task, winner_file
from snakesweep.sweep.preview import Preview
from snakesweep.sweep.session import Session


class Sweep:
    def __init__(self, workflow: Any, config: Mapping[str, Any], checkpoints: Any) -> None:
        self._engine, self._checkpoints = Engine(workflow), checkpoints
        self._clock = Clock.of_process()
        self._session: Session | None = None
        self._wave = 0
        self._more_waves = True
        with self._plain_errors():
            typed = as_typed(config, self._engine.config_files, self._engine.config_assignments)
            self._config = typed
            self._out = sweep_out(typed, Path.cwd())
        self._workdir = Path.cwd()
        self.resources = Resources(self._task, self._asked, self._engine.default_resource("slurm_extra"))
        self._node_signals = signal_pipe(take_over=False) if self._engine.on_node else None

    def path(self, pattern: str) -> str:
        """An output of a rule. Absolute, so that a module's `prefix:` cannot move it."""
        return f"{self._out}/{{sweep_round}}/{pattern}"

    # Input functions, in the order in which Snakemake follows them.

    def winner(self, wildcards: Wildcards) -> str:
        """The file that holds the finished round's best config. Asking for it opens the round."""
        if self._engine.on_node:
            latest = latest_round(self._out)
            info = latest.info() if latest else None
            assert latest and info
            return str(winner_file(latest, info["invocations"][-1]["token"]))
        source = self._open() if self._engine.executing else self._preview
        return str(winner_file(source.round, source.token))

    def page(self, wildcards: Wildcards) -> list[str]:
        """Only `--report` and `--summary` need to be told of the page."""
        if self._engine.executing or self._engine.dry_run or self._engine.on_node:
            return []
        page = self._preview.round.path / "report.html"
        return [str(page)] if page.exists() else []

    def next_wave(self, wildcards: Wildcards) -> list[str]:
        if self._session is None:
            planned = not self._engine.on_node and self._preview.has_work
            return [f"{self._preview.round.jobs}/0-0.wave"] if planned else []
        if self._more_waves:
            # A wave's checkpoint is never done when it is asked for: this raises, and Snakemake
            # asks again after it. Finished waves thus drop out of the DAG.
            key = f"{self._session.token}-{self._wave}"
            self._checkpoints.admit_wave.get(sweep_round=wildcards.sweep_round, sweep_job=key)
        return []

    def jobs_in_flight(self, wildcards: Wildcards) -> list[str]:
        if self._session is None:
            return [] if self._engine.on_node else self._preview.markers(not self._engine.dry_run)
        self._engine.forget_finished_jobs()
        markers = self._session.dispatch.markers
        for marker in [marker for marker in markers if os.path.exists(marker)]:
            markers.remove(marker)
            if marker.endswith(".row"):
                os.unlink(marker)
        # What is left after the last wave has nothing to do. Only a host needs it drained.
        return [] if self._engine.standalone and not self._more_waves else list(markers)

    def runs_of_step(self, wildcards: Wildcards) -> list[str]:
        if self._session is None:
            return self._preview.steps[wildcards.sweep_job]
        flight = self._session.dispatch.flights.get(wildcards.sweep_job)
        return [task.marker for task in flight.tasks] if flight else []

    def build_of_run(self, wildcards: Wildcards) -> list[str]:
        """A live sweep admits a run only after its build, to keep to table order."""
        if self._session or self._engine.on_node:
            return []
        return self._preview.build_marker(wildcards.sweep_job)

    # The jobs themselves.

    def admit_wave(self, wildcards: Wildcards) -> None:
        session = self._live()
        if self._wave == 0:
            self._attach(session)
        with contextlib.suppress(OSError):
            os.unlink(session.round.jobs / f"{session.token}-{self._wave - 1}.wave")
        self._more_waves = session.admit(self._engine.is_failing)
        self._wave += 1

    def perform(self, wildcards: Wildcards) -> None:
        if self._engine.on_node:
            node.carry_out(self._order(wildcards), self._node_signals)
        else:
            self._live().perform(wildcards.sweep_job)

    def aggregate(self, wildcards: Wildcards) -> None:
        self._live().aggregate(wildcards.sweep_job)

    def name_winner(self, wildcards: Wildcards) -> None:
        session = self._live()
        self._engine.detach()
        if not self._engine.standalone:
            session.release()
        self._engine.quiet_jobs = self._engine.standalone
        if session.failure:
            self._engine.quiet_errors = True  # the session has said it all
            raise SweepError(session.failure)
        session.write_winner()

    def render_page(self, wildcards: Wildcards) -> None:
        from snakesweep.ledger.stored import load_round
        from snakesweep.report.publish import publish

        publish(load_round(self._out / wildcards.sweep_round))

    # Behind them.

    def _open(self) -> Session:
        if self._session is None:
            with self._plain_errors():
                gc.disable()  # a large table makes many objects and no garbage
                settings = load_settings(self._config, self._workdir)
                self._engine.prepare()
                self._session = session = Session(settings, self._engine.site(), self._clock)
                gc.freeze()
                gc.enable()
            self._more_waves = not session.closed.is_set()
            if self._more_waves:
                self._watch = Watchdog(session, self._leave if self._engine.standalone else None)
                atexit.register(self._at_exit)
        return self._session

    def _live(self) -> Session:
        if self._session is None:
            raise SweepError("a sweep's jobs cannot be asked for one by one. Name no target.")
        return self._session

    @cached_property
    def _preview(self) -> Preview:
        with self._plain_errors():
            preview = Preview(load_settings(self._config, self._workdir), self._engine.site())
        if self._engine.dry_run:
            atexit.register(Console().result, "\n" + preview.describe())
        return preview

    def _attach(self, session: Session) -> None:
        self._engine.attach()
        if session.site.cluster:
            session.cluster.connect(*self._engine.attach_cluster(_ClusterEvents(session)))

    def _task(self, wildcards: Wildcards) -> Task | None:
        if self._engine.on_node:
            return None
        tasks = self._session.dispatch.tasks if self._session else self._preview.tasks
        return tasks.get(wildcards.sweep_job)

    def _order(self, wildcards: Wildcards) -> Path:
        return order_path(Round(self._out / wildcards.sweep_round), wildcards.sweep_job)

    def _asked(self, wildcards: Wildcards) -> dict[str, Any]:
        """A cluster job's resources."""
        if not (self._session.site.cluster if self._session else self._engine.on_node):
            return {}
        resources: dict[str, Any] = (files.read_json(self._order(wildcards)) or {}).get(
            "resources", {}
        )
        return resources

    def _at_exit(self) -> None:
        session = self._live()
        if not session.closed.is_set():
            session.close("Snakemake stopped before the sweep was done; all results are kept.")
        session.release()
        hurried = session.elapse is not None and session.clock.spent() > session.elapse - 2
        if hurried and self._engine.standalone:  # Python's own way out takes a while
            self._leave(self._watch.exit_status)

    def _leave(self, status: int) -> None:
        self._live().release()
        self._engine.leave(status)

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        """Snakemake would wrap the message in a traceback."""
        try:
            yield
        except (SweepError, OSError) as error:
            if not self._engine.is_command:
                raise
            Console().error(explain(error))
            self._engine.leave(2 if isinstance(error, SweepError) else 1)


def default_config(workflow: Any, config: Mapping[str, Any]) -> bool:
    """Whether to load config/config.yaml. It is never merged into a sweep given in another way."""
    path = Path("config/config.yaml")
    if workflow.configfiles or is_whole_sweep(config) or not path.exists():
        return False
    try:
        check_yaml(path)
    except SweepError as error:
        Console().error(str(error))
        raise SystemExit(2) from error
    return True


class _ClusterEvents:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.submitted = session.cluster.submitted

    def accepts_jobs(self) -> bool:
        return not self._session.stopping

    def ended(self, key: str, succeeded: bool, rejection: str | None) -> None:
        if rejection is not None:
            cause = " ".join(re.split(r"\n\s*sbatch call:", rejection)[0].split())
            rejection = (
                f"the scheduler refused a job: {cause} Check the partition, account and limits "
                "in your profile against each row's ranks and omp. Nothing is lost."
            )
        self._session.job_ended(key, succeeded, rejection)
