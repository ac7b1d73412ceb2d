"""What the rules call. One object serves the live sweep, Snakemake's views and cluster nodes."""

import atexit
import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snakesweep.drivers.backends.backend import Job, winner_file
from snakesweep.drivers.backends.cluster_submit import job_file_path
from snakesweep.drivers.commands import packs
from snakesweep.drivers.commands.controller import Controller
from snakesweep.drivers.commands.watchdog import Watchdog, signal_pipe
from snakesweep.drivers.round.timetable import Clock
from snakesweep.drivers.snakemake import cluster_events
from snakesweep.drivers.snakemake.dag import forget_finished_jobs, made_by_host
from snakesweep.drivers.snakemake.dry_run import DryRun
from snakesweep.drivers.snakemake.host import Host
from snakesweep.errors import SweepError, explain
from snakesweep.report.console import Console
from snakesweep.settings.loading import load_settings
from snakesweep.store import files
from snakesweep.store.round import Round, latest_round

#: Stands for the round of a sweep that could not open one.
_NO_ROUND = ".unopened"
#: Python's own way out can take this long.
_EXIT_SECONDS = 2
Wildcards = Any

#: The priority of the first job admitted. Each later one has one less.
_TOP_PRIORITY = 10**7


class Sweep:
    def __init__(self, host: Host, config: Mapping[str, Any], out: Path, checkpoints: Any) -> None:
        self._host, self.config, self._out, self._checkpoints = host, config, out, checkpoints
        self._workdir = Path.cwd()
        self._clock = Clock.of_process()
        self._controller: Controller | None = None
        #: Why the round could not be opened, if the host's jobs were under way by then.
        self._refusal: str | None = None
        self._wave = 0
        self._more_waves = True
        self._node_signals: int | None = None
        self.resources = Resources(self._job, self._asked)

    def path(self, pattern: str) -> str:
        """An output of a rule. Absolute, so that a module's `prefix:` cannot move it."""
        return f"{self._out}/{{sweep_round}}/{pattern}"

    # Input functions, in the order in which Snakemake follows them.

    def winner(self, wildcards: Wildcards) -> str:
        """The file that holds the finished round's best config. Asking for it opens the round."""
        if self._host.on_node:
            latest = latest_round(self._out)
            info = latest.info() if latest else None
            assert latest and info
            return str(winner_file(latest, info.invocations[-1]["token"]))
        self._await_inputs()
        if self._host.executing:
            self._open()
        if self._refusal:
            return str(winner_file(Round(self._out / _NO_ROUND), "0"))
        source = self._controller or self._dry_run
        return str(winner_file(source.round, source.token))

    def upstream(self, wildcards: Wildcards) -> list[str]:
        """The sweep's programs and inputs that a rule of the host makes."""
        from snakemake.io import local

        return [local(path) for path in self._upstream]  # which keeps a module's prefix off them

    def page(self, wildcards: Wildcards) -> list[str]:
        """Only `--report` and `--summary` need to be told of the page."""
        if self._host.executing or self._host.dry_run or self._host.on_node:
            return []
        page = self._dry_run.round.path / "report.html"
        return [str(page)] if page.exists() else []

    def next_wave(self, wildcards: Wildcards) -> list[str]:
        if self._controller is None:
            planned = self._is_viewing and self._dry_run.has_work
            return [f"{self._dry_run.round.jobs}/0-0.wave"] if planned else []
        if self._more_waves:
            # A wave's checkpoint is never done when it is asked for: this raises, and Snakemake
            # asks again after it. Finished waves thus drop out of the DAG.
            key = f"{self._controller.token}-{self._wave}"
            self._checkpoints.admit_wave.get(sweep_round=wildcards.sweep_round, sweep_job=key)
        return []

    def jobs_in_flight(self, wildcards: Wildcards) -> list[str]:
        if self._controller is None:
            return self._dry_run.markers(not self._host.dry_run) if self._is_viewing else []
        forget_finished_jobs(self._host.workflow)
        self._host.unblock_term_handler()
        markers = self._controller.dispatcher.markers
        for marker in [marker for marker in markers if os.path.exists(marker)]:
            markers.remove(marker)
            if marker.endswith(".row"):
                os.unlink(marker)
        # What is left after the last wave has nothing to do. Only a host needs it drained.
        return [] if self._host.standalone and not self._more_waves else list(markers)

    def runs_of_batch(self, wildcards: Wildcards) -> list[str]:
        if self._controller is None:
            return self._dry_run.batches[wildcards.sweep_job]
        pending = self._controller.dispatcher.queue.batches.get(wildcards.sweep_job)
        return [job.marker for job in pending.jobs] if pending else []

    def build_of_run(self, wildcards: Wildcards) -> list[str]:
        """A live sweep admits a run only after its build, to keep to table order."""
        return self._dry_run.build_marker(wildcards.sweep_job) if self._is_viewing else []

    # The jobs themselves.

    def admit_wave(self, wildcards: Wildcards) -> None:
        controller = self._live()
        if self._wave == 0:
            self._host.log.sweep_started()
            self._host.prefer_greedy_scheduler()
            if controller.site.cluster:
                cluster_events.connect(self._host.workflow, controller)
        with contextlib.suppress(OSError):
            os.unlink(controller.round.jobs / f"{controller.token}-{self._wave - 1}.wave")
        self._more_waves = controller.admit(lambda: self._host.is_stopping(self))
        self._wave += 1
        cancels_jobs = controller.dispatcher.cancels_idle_jobs
        if cancels_jobs and self._host.standalone and not self._more_waves:
            # As the watchdog does, and before `name_winner`.
            self._leave(self._watchdog.exit_status)

    def perform(self, wildcards: Wildcards) -> None:
        if self._host.on_node:
            packs.carry_out(self._job_file(wildcards), self._node_signals)
        else:
            self._live().dispatcher.perform(wildcards.sweep_job)

    def aggregate(self, wildcards: Wildcards) -> None:
        self._live().dispatcher.finish_batch(wildcards.sweep_job)

    def name_winner(self, wildcards: Wildcards) -> None:
        if self._refusal:
            shutil.rmtree(self._out / _NO_ROUND, ignore_errors=True)
        elif not self._host.standalone:
            self._live().release()
        failure = self._refusal or self._live().failure
        self._host.log.sweep_ended(self._wave > 0, failed=bool(failure))
        if failure:
            raise SweepError(failure)
        self._live().write_winner()

    def render_page(self, wildcards: Wildcards) -> None:
        from snakesweep.report.publish import publish
        from snakesweep.store.stored import load_round

        publish(load_round(self._out / wildcards.sweep_round))

    # Behind them.

    def abandon(self) -> None:
        """Close the round, if it is open, as Snakemake will run no more jobs."""
        if controller := self._controller:
            if not controller.closed.is_set():
                controller.close(
                    "Snakemake stopped before the sweep was done; all results are kept."
                )
            controller.release()

    @cached_property
    def _upstream(self) -> list[str]:
        if self._host.standalone or self._host.on_node or not self.config:
            return []
        try:
            return sorted(made_by_host(self._host.workflow, self.config, self._workdir))
        except SweepError:  # opening the round will say so
            return []

    def _await_inputs(self) -> None:
        """Raises, so that Snakemake asks again, until the host's rules have made them."""
        if self._upstream and (checkpoint := getattr(self._checkpoints, "await_inputs", None)):
            digest = hashlib.sha256("\0".join(self._upstream).encode(errors="replace")).hexdigest()
            checkpoint.get(sweep_round=".inputs", sweep_token=digest[:10])

    def _open(self) -> None:
        if self._controller or self._refusal:
            return
        host = self._host
        with host.plain_errors(), host.collector_paused():
            try:
                self._check_imported_once()
                settings = load_settings(self.config, self._workdir)
                host.prepare()
                self._controller = controller = Controller(settings, host.site(), self._clock)
            except (SweepError, OSError) as error:
                if not host.under_way:
                    raise
                # To leave now would orphan the host's jobs. `name_winner` fails instead.
                self._refusal = explain(error)
                Console().error(self._refusal)
                host.log.sweep_opened()
                return
        self._more_waves = not controller.closed.is_set()
        if self._more_waves:
            self._watchdog = Watchdog(controller, self._leave if host.standalone else None)
            atexit.register(self._at_exit)

    def _check_imported_once(self) -> None:
        if self._host.times_imported(self) > 1:
            raise shared_folder(self._out)

    def _live(self) -> Controller:
        if self._controller is None:
            raise SweepError("a sweep's jobs cannot be asked for one by one. Name no target.")
        return self._controller

    @property
    def _is_viewing(self) -> bool:
        return not (self._controller or self._refusal or self._host.on_node)

    @cached_property
    def _dry_run(self) -> DryRun:
        with self._host.plain_errors():
            self._check_imported_once()
            dry_run = DryRun(load_settings(self.config, self._workdir), self._host.site())
        if self._host.dry_run:
            self._host.log.sweep_planned()
            gap = "" if self._host.standalone else "\n"
            atexit.register(Console().result, gap + dry_run.describe())
        return dry_run

    def _job(self, wildcards: Wildcards) -> Job | None:
        if self._host.on_node:
            # Here, because this is the main thread, and the job to be run is one of ours.
            self._node_signals = self._node_signals or signal_pipe(take_over=False)
            return None
        jobs = self._controller.dispatcher.queue.jobs if self._controller else self._dry_run.jobs
        return jobs.get(wildcards.sweep_job)

    def _job_file(self, wildcards: Wildcards) -> Path:
        return job_file_path(Round(self._out / wildcards.sweep_round), wildcards.sweep_job)

    def _asked(self, wildcards: Wildcards) -> dict[str, Any]:
        """The resources that a cluster job asks for; none off a cluster."""
        on_cluster = self._controller.site.cluster if self._controller else self._host.on_node
        if not on_cluster:
            return {}
        job_file = files.read_json(self._job_file(wildcards)) or {}
        return dict(job_file.get("resources", {}))

    def _at_exit(self) -> None:
        self.abandon()
        controller = self._live()
        elapse = controller.times.elapse
        hurried = elapse is not None and controller.clock.spent() > elapse - _EXIT_SECONDS
        if hurried and self._host.standalone:
            self._leave(self._watchdog.exit_status)

    def _leave(self, status: int) -> None:
        controller = self._live()
        if controller.dispatcher.cancels_idle_jobs and not status:
            controller.write_winner()
        controller.release()
        self._host.leave(status)


def shared_folder(out: Path) -> SweepError:
    return SweepError(
        f"two sweep modules write to {out}. Give each its own 'sweep_out' and 'state'."
    )


class Resources:
    """What a run or a build asks Snakemake for. Each method is the function of a rule's directive.

    `job` finds a job on this host. `resources` gives those of a cluster job, and else none.
    """

    def __init__(
        self,
        job: Callable[[Wildcards], Job | None],
        resources: Callable[[Wildcards], dict[str, Any]],
    ) -> None:
        self._job, self._resources = job, resources

    def priority(self, wildcards: Wildcards) -> float:
        """Jobs start in the order of their admission."""
        job = self._job(wildcards)
        return _TOP_PRIORITY - job.rank if job else 0

    def threads(self, wildcards: Wildcards) -> int:
        job = self._job(wildcards)
        return self.cpus_per_task(wildcards) or (job.width if job else 1)

    def cpus_per_task(self, wildcards: Wildcards) -> int | None:
        """Unlike `threads`, Snakemake does not cut this down to --cores."""
        return self._resources(wildcards).get("threads")

    def tasks(self, wildcards: Wildcards) -> int | None:
        return self._resources(wildcards).get("tasks")

    def mpi(self, wildcards: Wildcards) -> str | None:
        return self._resources(wildcards).get("mpi")

    def runtime(self, wildcards: Wildcards) -> int | None:
        return self._resources(wildcards).get("runtime")
