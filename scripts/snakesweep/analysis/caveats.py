"""What a reader must know before relying on the winner."""

from collections.abc import Iterator

from snakesweep.analysis.claims import Claims
from snakesweep.analysis.edges import edge_caveat
from snakesweep.analysis.last_winner import against_last_winner
from snakesweep.analysis.leaderboard import ranked_rows
from snakesweep.analysis.suite import main_comparison
from snakesweep.model.limit import metric_of
from snakesweep.model.numbers import brief
from snakesweep.model.plan import CONFIRM, SEARCH, TEST, Standing
from snakesweep.model.run import Run, described
from snakesweep.stats.fold import Summary
from snakesweep.store.snapshots import last_words

#: A caveat names at most so many instances, configs or benchmarks.
_NAMED = 5


def caveats_of(claims: Claims, best: Summary) -> list[str]:
    data, caveats = claims.data, []
    if best.id not in data.rows:
        caveats.append("This is an earlier round's incumbent, which held its title in fresh runs.")
    elif best.id in data.info.retired and data.configs[best.id].params is None:
        caveats.append(
            "The table no longer has this row; it was measured earlier in the round. "
            "To leave it out, sweep with round=new."
        )
    searched = data.rows.get(best.id, best).estimate or 0.0
    raced = (row.estimate for row in data.rows.values() if row.standing is Standing.RACED)
    better = sum(data.objective.beats(value, searched) for value in raced if value is not None)
    if better and not claims.runs and not data.objective.aggregate:
        caveats.append(
            f"{better} raced config(s) did better but lack repetitions. "
            "Sweep with this objective to finish them."
        )
    ahead = [
        row.id
        for row in ranked_rows(data)
        if row.standing is Standing.RACED
        and len(best.instances) <= 2 * len(row.instances) > 0
        and data.objective.beats(row.estimate or 0.0, searched)
    ]
    if ahead and not data.objective.per_instance:
        caveats.append(
            f"Id {', '.join(ahead[:4])} did better on fewer instances, with no time for the rest. "
            "The same command again goes on with them."
        )
    if claims.baseline and claims.baseline.estimate is None:
        baseline = claims.baseline
        caveats.append(f"The baseline, id {baseline.id}, gave no result: {baseline.status}.")
    if not data.info.baseline:  # else the advice says so
        caveats += [
            f"Id {run.id} could be better, but {run.why_unreadable(data.objective)}."
            for run in data.judgement.unreadable[:1]
        ]
    failures = list(data.evidence.failures.values())
    if data.evidence.cannot_confirm:
        caveats.append(
            f"No finalist could run in confirmation (see runs/{failures[0].name}), so the search's "
            "winner stands, unconfirmed. {rep} goes on counting there; if the command cannot take "
            "that, set confirm: false."
        )
    else:
        caveats += [
            f"Id {run.id} is out: in a fresh run it gave {run.status(data.objective)} "
            f"(see runs/{run.name})."
            for run in failures[:3]
        ]
    if (
        data.objective.needs_time
        and not best.elapsed
        and any(row.elapsed for row in data.rows.values() if row.correct)
    ):
        caveats.append(
            "It reported a time of 0, and other configs did not. Check that it did the work."
        )
    if len(failed := [row for row in data.rows.values() if row.failed]) > max(
        len(data.rows) / 2, 5
    ):
        said = last_words(data.round.snapshots.path / failed[0].run_id) or failed[0].status
        caveats.append(f"Most configs gave no result, such as id {failed[0].id}: {said}")
    caveats += _failure_caveats(claims, best)
    caveats += _limit_caveats(claims, best)
    caveats += _suite_caveats(claims)
    if comparison := against_last_winner(claims, best):
        caveats.append(comparison)
    if edge := edge_caveat(data, best.id):
        caveats.append(edge)
    if claims.drift.detected:
        caveats.append(drift_warning(claims))
    return caveats


def drift_warning(claims: Claims) -> str:
    change = claims.drift.change or 0.0
    size = f"{abs(change):.0%} {'worse' if change > 0 else 'more favourable'}"
    found = f"Drift: the machine's speed changed during the round; results got about {size}."
    if claims.drift.confounded:
        found = (
            f"Drift: results got about {size} with the order of the runs, which the "
            "parameters explain no better. The machine's speed may have changed."
        )
    if claims.data.info.interleaved:
        return (
            f"{found} The runs were interleaved, which softens that; a gain from fresh runs is "
            "free of it."
        )
    return f"{found} Sweep again with order: interleaved and round=new."


def _suite_caveats(claims: Claims) -> Iterator[str]:
    for name, benchmark in list(claims.data.evidence.incomplete.items())[:_NAMED]:
        yield f"Id {name} is out: it has no figure for the benchmark {benchmark}."
    if not (comparison := main_comparison(claims.data)):
        return
    if worse := [one.name for one in comparison.benchmarks if one.verdict == "worse"]:
        others = f" and {len(worse) - _NAMED:,} more" if worse[_NAMED:] else ""
        a, b = comparison.a.id, comparison.b.id
        yield (
            f"Id {b} is worse than id {a} in {', '.join(worse[:_NAMED])}{others}. "
            f"`snakesweep compare {a} {b}` has the figures."
        )


def _limit_caveats(claims: Claims, best: Summary) -> Iterator[str]:
    data, baseline = claims.data, claims.baseline
    if over := data.judgement.over_limit:
        yield f"Out, as fresh runs missed 'require': id {', '.join(over[:6])}."
    if baseline and baseline.standing is Standing.OVER_LIMIT:
        yield f"The baseline, id {baseline.id}, does not meet 'require'."
    objective = data.objective
    runs = data.evidence.sound(best.id, SEARCH, CONFIRM) if objective.limits else []
    for limit in (limit for limit in objective.limits if not limit.is_about_worst):
        each = [run.figures(objective) for run in runs]
        worst = max(
            (one for one in each if one.keys() >= set(limit.names)), key=limit.excess, default=None
        )
        if worst and not limit.holds(worst):
            name = next(name for name in limit.names if name == metric_of(name))
            yield (
                f"It meets {limit.text} only on average: its worst run had {name} "
                f"{brief(worst[name], 4)}. "
                f"To hold every run to it, write worst({name})."
            )
    unseen = claims.proof.held_out_limits.figures if claims.proof else {}
    missed = objective.missed(unseen) if unseen else ()
    for limit in missed:
        found = ", ".join(f"{n} {brief(unseen[n], 4)}" for n in limit.names if n in unseen)
        yield f"On the unseen instances it misses {limit.text}, with {found or 'no such figure'}."


def _failure_caveats(claims: Claims, best: Summary) -> Iterator[str]:
    data, objective = claims.data, claims.data.objective
    if counted := [run for run in claims.failed_runs if run.is_penalised(objective)]:
        yield (
            f"{len(counted):,} of its runs failed, and count as the penalty, such as "
            f"{described(counted[0], objective)} (see runs/{counted[0].name})."
        )
    if lost := [
        run for run in claims.failed_runs if run.stage == TEST and not run.is_sound(objective)
    ]:
        yield (
            f"It gave no result on {len(lost)} unseen instance(s) (see runs/{lost[0].name}). "
            "Set 'penalty' to have such runs counted."
        )
    by_id: dict[str, list[Run]] = {}
    for run in data.evidence.stopped:
        by_id.setdefault(run.id, []).append(run)
    for name in sorted(by_id, key=lambda name: name not in (best.id, data.info.baseline))[:3]:
        runs = by_id[name]
        instances = [run.instance for run in runs[:_NAMED]]
        if len(runs) > _NAMED:
            instances.append("others")
        where = f", on {', '.join(instances)}" if runs[0].instance else ""
        yield (
            f"{len(runs):,} run(s) of id {name} had not ended after "
            f"{min(run.wall for run in runs):.3g} s{where}, and were stopped. They count as at "
            "least that slow."
        )
