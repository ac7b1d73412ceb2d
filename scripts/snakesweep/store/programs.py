"""Which configs are one and the same program: their builds gave equal bytes, and they run alike."""

import json

from snakesweep.model.config import Config
from snakesweep.settings.recipe import InvalidConfig, Recipe
from snakesweep.settings.template import fill
from snakesweep.store.files import read_json
from snakesweep.store.round import Round
from snakesweep.store.stored import RoundData


class Programs:
    def __init__(self, round_: Round, recipe: Recipe) -> None:
        self._round, self._recipe = round_, recipe
        self._digests: dict[str, str | None] = {}
        #: By id: the key of its build, and `_use`.
        self._keys: dict[str, str | None] = {}
        self._uses: dict[str, str] = {}

    @classmethod
    def of(cls, data: RoundData) -> "Programs":
        return cls(data.round, Recipe.from_json(data.info.recipe))

    def digest(self, config: Config) -> str | None:
        """A digest of what the config's build left in `{build_dir}`."""
        if config.id not in self._keys:
            self._keys[config.id] = self._recipe.build_key(config)
        key = self._keys[config.id]
        if key and not self._digests.get(key):
            meta = read_json(self._round.builds / key / "meta.json") or {}
            self._digests[key] = None if meta.get("exit_code") else meta.get("product")
        return self._digests[key] if key else None

    def identity(self, config: Config) -> str:
        """Equal for configs that are the same in all but name."""
        if (digest := self.digest(config)) and config.id not in self._uses:
            self._uses[config.id] = self._use(config)
        return f"{digest} {self._uses[config.id]}" if digest else config.id

    def _use(self, config: Config) -> str:
        """All that a run is given, apart from the build."""
        recipe = self._recipe
        values = recipe.values(config)
        try:
            argv = recipe.argv(config, values)
        except InvalidConfig:
            return config.id
        filled = [values.get(word.strip("{}")) for word in (*recipe.file_names, recipe.stdin)]
        return json.dumps(
            [
                argv,
                fill(recipe.service, values),
                recipe.environment(values),
                filled,
                config.omp,
                config.ranks,
            ]
        )
