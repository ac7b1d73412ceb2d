"""report.html in Firefox. Playwright cannot drive Debian's, so the page reports on itself."""

import itertools
import json
import os
import shutil
import signal
import subprocess

import pytest

from snakesweep.report.publish import publish
from snakesweep.store.stored import load_round
from support import write_round

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PREFERENCES = {"browser.dom.window.dump.enabled": True, "network.dns.disabled": True}
PROBE = """<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("load", () => {
  const found = (selector) => document.querySelectorAll(selector).length;
  const answer = document.querySelector("#answer").textContent;
  const [points, rows] = [found("#progress .point"), found("#board tbody tr")];
  dump(`FACTS ${JSON.stringify({ errors, answer, points, rows, injected: typeof x })}\\n`);
});
</script>"""


@pytest.mark.slow
@pytest.mark.timeout(120)
@pytest.mark.skipif(not FIREFOX and not os.environ.get("CI"), reason="needs Firefox on PATH")
def test_the_page_draws_and_shows_values_as_text(tmp_path):
    hostile = "</script><script>x=1</script>"
    rows = [
        (f"--tag '{tag}' --n {n}", n * len(tag))
        for tag, n in itertools.product([hostile, "b"], [1, 2, 3])
    ]
    publish(load_round(write_round(tmp_path, rows)))
    page = tmp_path / "report.html"
    page.write_text(page.read_text("utf-8").replace("<head>", f"<head>{PROBE}", 1), "utf-8")
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(on)});\n' for name, on in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    with subprocess.Popen(
        [FIREFOX, "--headless", "--offline", "--profile", profile, page],
        env={**os.environ, "HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as browser:
        try:
            said = next(line for line in browser.stdout if line.startswith("FACTS "))
        finally:
            os.killpg(browser.pid, signal.SIGKILL)  # its own shutdown can hang without a network
    facts = json.loads(said.removeprefix("FACTS "))
    assert hostile in facts.pop("answer") and facts.pop("points") > 0
    assert facts == {"errors": [], "rows": 6, "injected": "undefined"}
