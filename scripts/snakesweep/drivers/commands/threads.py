"""A sweep of commands on threads of this process: the calls that the rules make, in their order.

It needs no Snakemake, and so starts at once.
"""

from concurrent.futures import Future, ThreadPoolExecutor, wait

from snakesweep.drivers.backends.backend import BuildJob
from snakesweep.drivers.commands.controller import Controller

#: Threads that each wait for the runs of one batch.
_WAITERS = 64


def run_directly(controller: Controller) -> None:
    """Jobs start in the order of their admission, and each takes one slot."""

    def finish_after(runs: list[Future[None]], key: str) -> None:
        wait(runs)
        controller.dispatcher.finish_batch(key)

    queue, seen, futures = controller.dispatcher.queue, set(), []
    with ThreadPoolExecutor(controller.site.slots) as slots, ThreadPoolExecutor(_WAITERS) as others:
        while controller.admit():
            for key, pending in list(queue.batches.items()):
                if key not in seen:
                    seen.add(key)
                    runs = [
                        slots.submit(controller.dispatcher.perform, job.key) for job in pending.jobs
                    ]
                    futures += [*runs, others.submit(finish_after, runs, key)]
            for key, job in list(queue.jobs.items()):
                if isinstance(job, BuildJob) and key not in seen:
                    seen.add(key)
                    futures.append(slots.submit(controller.dispatcher.perform, key))
        for future in futures:
            future.result()
    controller.release()
    if not controller.failure:
        controller.write_winner()
