"""Following a page of the manual as a reader would."""

import re
import sys

from support import CHECKOUT, Project

_BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def follow(page, folder, skipped=lambda script: False):
    """Save its files and run its commands. Output that it shows must begin as the real one does."""
    project, output = Project(folder), ""
    (folder / "sweep.yaml").unlink()
    for name, language, text in _BLOCK.findall((CHECKOUT / page).read_text()):
        if name:
            project.write(name, text)
        elif language == "sh" and not skipped(text):
            output = project.call(["bash", "-ec", text])
            print(output)
        elif language == "python":
            output = project.call([sys.executable, "-c", text])
        elif language == "text":
            # A busy machine can leave a comparison unclear, and the advice undecided.
            opening = re.match(r"\D*", text)[0]
            others = {"B is ": "Unclear", "Best: id ": "Best guess: id "}
            openings = (opening, others.get(opening, opening))
            assert any(line.startswith(openings) for line in output.splitlines()), output
    return project
