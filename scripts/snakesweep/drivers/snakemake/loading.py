"""What the Snakefile calls while it is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakesweep.drivers.snakemake.host import Host
from snakesweep.drivers.snakemake.rules import Sweep, shared_folder
from snakesweep.settings.loading import is_whole_sweep, sweep_out
from snakesweep.settings.typed_text import as_typed, check_yaml


def default_config(workflow: Any, config: Mapping[str, Any]) -> bool:
    """Whether to load config/config.yaml. It is never merged into a sweep given in another way."""
    host, path = Host.of(workflow), Path("config/config.yaml")
    if host.config_files or is_whole_sweep(config) or not path.exists():
        return False
    with host.plain_errors():
        check_yaml(path)
    return True


def load_sweep(workflow: Any, config: Mapping[str, Any], checkpoints: Any) -> Sweep:
    """Each `use rule` statement reads the Snakefile again, and must get the same sweep."""
    host = Host.of(workflow)
    with host.plain_errors():
        typed = as_typed(config, host.config_files, host.config_assignments)
        out = sweep_out(typed, Path.cwd())
        if out not in host.sweeps:
            host.sweeps[out] = Sweep(host, typed, out, checkpoints)
        sweep: Sweep = host.sweeps[out]
        if sweep.config != typed:
            raise shared_folder(out)
    return sweep
