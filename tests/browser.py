"""Open a page in headless Chromium, and ask it questions in JavaScript."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--window-size=1300,1000"),
    "--allow-file-access-from-files",  # So that the frame's parent can look inside.
]
# The page goes in a frame, unchanged and under its own security policy.
_HARNESS = """<!doctype html><pre></pre>
<script>
function ask(document) {{ {script} }}
function answer(frame) {{
  let result;
  try {{ result = {{ value: ask(frame.contentDocument) }}; }}
  catch (error) {{ result = {{ error: String(error) }}; }}
  document.querySelector("pre").textContent = JSON.stringify(result);
}}
</script>
<iframe src="{page}" width="1280" height="900" onload="answer(this)"></iframe>"""


def evaluate(page, script):
    """What the function body `script` returns, given the page's `document`.

    Anything on the console, such as an exception or a blocked request, fails the test.
    """
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH, such as the Debian package chromium")
    harness = page.with_name("harness.html")
    harness.write_text(_HARNESS.format(script=script, page=page.as_uri()))
    flags = [*_FLAGS, f"--user-data-dir={page.with_name('profile')}", "--enable-logging=stderr"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # It does not start as root otherwise.
    command = [program, *flags, "--dump-dom", harness.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert not [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    result = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.DOTALL)[1]))
    assert "error" not in result, result["error"]
    return result["value"]
