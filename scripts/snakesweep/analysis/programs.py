"""Which configs are one and the same program: their builds gave equal bytes, and they run alike."""

import json

from snakesweep.ledger.files import read_json
from snakesweep.ledger.stored import RoundData
from snakesweep.settings.recipe import InvalidConfig, Recipe


class Programs:
    def __init__(self, data: RoundData) -> None:
        self._data = data
        self._recipe = Recipe.from_json(data.info.recipe)
        self._digests: dict[str, str | None] = {}

    def digest(self, config_id: str) -> str | None:
        """Of what the config's build left in `{build_dir}`."""
        key = self._recipe.build_key(self._data.configs[config_id])
        if key and key not in self._digests:
            meta = read_json(self._data.round.builds / key / "meta.json") or {}
            self._digests[key] = None if meta.get("exit_code") else meta.get("product")
        return self._digests[key] if key else None

    def same_as(self, config_id: str) -> list[str]:
        """The other configs with a row that are this one in all but name."""
        if not (digest := self.digest(config_id)):
            return []
        twins = [
            name for name in self._data.rows if name != config_id and self.digest(name) == digest
        ]
        own = self._use(config_id)
        return [name for name in twins if self._use(name) == own]

    def _use(self, config_id: str) -> str:
        """All that a run is given, apart from the build."""
        recipe, config = self._recipe, self._data.configs[config_id]
        values = recipe.values(config)
        try:
            argv = recipe.argv(config, values)
        except InvalidConfig:
            return config_id
        filled = [values.get(word.strip("{}")) for word in (*recipe.file_names, recipe.stdin)]
        return json.dumps([argv, recipe.environment(values), filled, config.omp, config.ranks])
