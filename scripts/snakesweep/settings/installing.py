"""Build commands that install or copy each build to the same place."""

import re
from collections.abc import Set

from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import placeholders

#: These install for the whole machine or environment, unless they are given a destination.
_INSTALLS = re.compile(
    r"\b(?:pip[\d.x]*|setup\.py|g?make|ninja|meson|cmake|cargo|go|gem)\b.* (?:--)?install(?: |$)"
    r"|\bsetup\.py develop\b|\bCMD INSTALL\b|\bnpm .* (?:-g|--global)\b"
)
#: An option or a variable that names a destination, or a program of the build's own environment.
_DESTINATION = re.compile(
    r"(?i)(?:target|prefix|root|destdir|gobin|library|install-dir|userbase|python=|--python| -[tl]"
    r"|\bvenv)(?::PATH)?[= ]*(\S+)|(\S+)/bin/(?:pip|python|activate)"
)
_COPIES = re.compile(r"(?:^|[ /])(?:cp|mv|rsync|ln) .* ([^\s-]\S*)$")


def shared_installation(recipe: Recipe, differing: Set[str]) -> str | None:
    """The step of `build` that does so. `differing` are the names that tell builds apart.

    Only the command's own words are read, so a step inside a script goes unseen.
    """
    text = " ".join(recipe.build)
    is_in_own_folder = "cd {build_dir}" in text

    def is_own(path: str) -> bool:
        is_relative = is_in_own_folder and not path.startswith(("/", "~", "$HOME"))
        return is_relative or bool(placeholders([path]) & {"build_dir", *differing})

    variables = "".join(f" {name}={value}" for name, value in recipe.env.items())
    destinations = (a or b for a, b in _DESTINATION.findall(text + variables))
    has_destination = any(map(is_own, destinations))
    for step in re.split(r"&&|\|\|?|[;\n]", text):
        step = re.sub(r"^(?:ba)?sh -\w*c |\d?>.*", "", step.strip()).strip()
        if not is_in_own_folder and "{build_dir}" not in step:
            continue
        if _INSTALLS.search(step) and not has_destination:
            return step
        if (copy := _COPIES.search(step)) and not is_own(copy[1]):
            return step
    return None
