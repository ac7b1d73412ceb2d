"""The real SMAC3 (2.4.1), paying for its runs through a `Meter`.

On a table of times, `search` uses `HyperparameterOptimizationFacade`, deterministic, with ten
initial configs and a new forest after every second result. Each of its candidates is moved to the
nearest untried row before SMAC chooses it, so it is only ever told a config's own time.

On instances, `tune` uses `AlgorithmConfigurationFacade` by ask and tell, deterministic and with no
limit on trials. Numeric levels are ordinals, and an instance's index is its feature, as SMAC
advises where there is no other. A table has no default config, so the first one is drawn at random.

- Times: PAR10 costs, modelled by their logarithm, and adaptive capping with a slack of 1.2.
  `runtime_cutoff` is infinite, as SMAC counts all of the incumbent's runs against it. The table
  applies the timeout.
- Scores: a cost of minus the log score, whose mean ranks as the geometric mean does.

SMAC never returns to a config that it has rejected, and stops when it has seen them all. So a small
space gets a parameter with no effect, `copy`, by which a config can challenge again.

To keep a seed short, the search for the best expected improvement is smaller than the default,
and the forest's mean over instances is computed in one batch. A seed gives the same answer in
another process only if `PYTHONHASHSEED` is fixed.
"""

import contextlib
import importlib.util
import logging
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from instance_table import InstanceTable, Meter, OutOfTime
from snakesweep.model.space.parameter import Floats
from table_space import TableSpace
from timing_table import Meter as TableMeter

UNLIMITED = 10**9


def available() -> bool:
    return importlib.util.find_spec("smac") is not None


def search(meter: TableMeter, seed: int) -> None:
    import ConfigSpace
    import smac
    from smac.acquisition.maximizer import LocalAndSortedRandomSearch
    from smac.model.random_forest import RandomForest
    from smac.runhistory import TrialValue

    logging.getLogger("smac").setLevel(logging.ERROR)
    facade, axes = smac.HyperparameterOptimizationFacade, range(len(meter.table.parameters))
    rng = np.random.default_rng(seed)
    space = _space(meter.table, 0, seed, rng)

    def config_of(row: int) -> Any:
        codes = meter.table.listing()[row]
        return ConfigSpace.Configuration(space, {f"p{i}": int(codes[i]) for i in axes})

    def codes_of(config: Any) -> list[int]:
        return [int(config[f"p{i}"]) for i in axes]

    class InTable(LocalAndSortedRandomSearch):  # type: ignore[misc]
        def maximize(self, *args: Any, **options: Any) -> Iterator[Any]:
            for config in super().maximize(*args, **options):
                yield config_of(meter.nearest_untried(codes_of(config)))

    first = rng.permutation(len(meter.table.times))[:10]
    with tempfile.TemporaryDirectory() as folder:
        scenario = smac.Scenario(
            space, output_directory=Path(folder), deterministic=True, n_trials=UNLIMITED, seed=seed
        )
        tuner = facade(
            scenario,
            lambda config, seed=0: 0.0,
            model=RandomForest(
                space,
                n_trees=10,
                ratio_features=1.0,
                min_samples_split=2,
                min_samples_leaf=1,
                max_leaf_nodes=4096,
                log_y=True,
                seed=seed,
                n_jobs=1,
            ),
            initial_design=facade.get_initial_design(
                scenario, n_configs=0, additional_configs=list(map(config_of, first))
            ),
            config_selector=facade.get_config_selector(scenario, retrain_after=2),
            acquisition_maximizer=InTable(
                space, challengers=500, local_search_iterations=4, n_steps_plateau_walk=2, seed=seed
            ),
            logging_level=False,
            overwrite=True,
        )
        # It stops when it finds no new config.
        with contextlib.suppress(StopIteration):
            while True:
                trial = tuner.ask()
                seconds = meter.cost(meter.nearest_untried(codes_of(trial.config)))
                tuner.tell(trial, TrialValue(cost=seconds), save=False)


def tune(table: InstanceTable, runs: int, seed: int) -> int | None:
    """The row of SMAC's incumbent when the time is used up."""
    from smac.runhistory import TrialValue

    meter, rng = Meter(table, runs), np.random.default_rng(seed)
    rows: dict[tuple[int, ...], int] = {}

    def row_of(config: Any) -> int:
        codes = tuple(int(config[f"p{i}"]) for i in range(len(table.parameters)))
        if codes not in rows:
            rows[codes] = table.nearest(np.array(codes, dtype=float), rng)
        return rows[codes]

    logging.getLogger("smac").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        tuner = _facade(table, _space(table, runs, seed, rng), seed, Path(folder))
        while True:
            trial = tuner.ask()
            cap = (trial.additional_info or {}).get("cutoff")
            if cap is not None:
                # SMAC does not keep its cutoff above zero.
                cap = max(cap, table.seconds(1) / 1000)
            try:
                run = meter.run(row_of(trial.config), int(trial.instance), cap)
            except OutOfTime:
                break
            cost = run.value if table.is_time else -math.log(run.value)
            tuner.tell(trial, TrialValue(cost=cost, time=run.seconds), save=False)
        incumbent = tuner.intensifier.get_incumbent()
    return None if incumbent is None else row_of(incumbent)


def _space(table: TableSpace, runs: int, seed: int, rng: np.random.Generator) -> Any:
    import ConfigSpace

    space = ConfigSpace.ConfigurationSpace(seed=seed)
    for i, parameter in enumerate(table.parameters):
        levels = list(range(len(parameter.values)))
        ordered = parameter.numbers is not None and len(levels) > 2
        default = int(rng.integers(len(levels)))
        space.add(ConfigSpace.Categorical(f"p{i}", levels, default=default, ordered=ordered))
    if math.prod(len(parameter.values) for parameter in table.parameters) < 100 * runs:
        space.add(ConfigSpace.Float("copy", (0.0, 1.0)))
    return space


def _facade(table: InstanceTable, space: Any, seed: int, folder: Path) -> Any:
    import smac
    from smac.acquisition.function import EI
    from smac.acquisition.maximizer import LocalAndSortedRandomSearch
    from smac.model.random_forest import RandomForest
    from smac.model.random_forest.random_forest import EPMRandomForest
    from smac.runhistory.encoder import RunHistoryLogEncoder

    facade = smac.AlgorithmConfigurationFacade
    instances = [str(i) for i in range(len(table.instances))]
    capping = {"runtime_cutoff": math.inf, "adaptive_capping_slackfactor": 1.2}
    scenario = smac.Scenario(
        space,
        output_directory=folder,
        deterministic=True,
        n_trials=UNLIMITED,
        instances=instances,
        instance_features={name: [float(name)] for name in instances},
        seed=seed,
        **(capping if table.is_time else {}),
    )
    # The facade's forest. Its thread pool and its room for a million leaves only cost time.
    model = RandomForest(
        space,
        n_trees=10,
        ratio_features=5 / 6,
        min_samples_split=3,
        min_samples_leaf=3,
        max_depth=20,
        max_leaf_nodes=4096,
        log_y=table.is_time,
        instance_features=scenario.instance_features,
        pca_components=4,
        seed=seed,
        n_jobs=1,
    )
    EPMRandomForest.predict_marginalized_over_instances_batch = _marginalized
    return facade(
        scenario,
        # Required, but ask and tell never call it.
        lambda config, instance, seed=0, cutoff=None: 0.0,
        model=model,
        runhistory_encoder=RunHistoryLogEncoder(scenario) if table.is_time else None,
        acquisition_function=EI(log=table.is_time),
        acquisition_maximizer=LocalAndSortedRandomSearch(
            space,
            challengers=200,
            local_search_iterations=2,
            n_steps_plateau_walk=2,
            max_steps=10,
            seed=seed,
        ),
        logging_level=False,
        overwrite=True,
    )


def _marginalized(forest: Any, configs: Floats, features: Floats, log_y: bool) -> Floats:
    """By config and tree, the mean prediction over instances: SMAC's, in one call a tree."""
    configs = np.atleast_2d(configs).astype(np.float32)
    tiled = np.tile(features.astype(np.float32), (len(configs), 1))
    pairs = np.hstack([np.repeat(configs, len(features), axis=0), tiled])
    predictions = [tree.predict(pairs, check_input=False) for tree in forest.estimators_]
    return np.asarray(np.reshape(predictions, (-1, len(configs), len(features))).mean(axis=2).T)
