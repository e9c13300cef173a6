"""Runs the Khronos WebCL conformance suite against webclpy, one process a page. Needs Node.js.

python utils/conformance/run.py PATH/TO/WebCL-conformance [PART_OF_A_PAGE_NAME]

It fails on a crash, a hang, or any failing result that known_failures.txt does not list.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
NEEDS_A_BROWSER = re.compile("KHR_gl_sharing|WEBCL_html_")
PAGE_SECONDS = 120


def known_failures():
    """(page, part of a message) pairs. In the file, they are indented under their reasons."""
    lines = (HERE / "known_failures.txt").read_text(encoding="utf-8").splitlines()
    return [tuple(line.split(maxsplit=1)) for line in lines if line.startswith("  ")]


def run_page(suite, page):
    command = [sys.executable, HERE / "bridge.py", suite, page]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PAGE_SECONDS)
    except subprocess.TimeoutExpired:
        return [(False, "the page hung")]
    if done.returncode:
        return [(False, f"the page crashed with status {done.returncode}: {done.stderr[-500:]}")]
    return json.loads(done.stdout.splitlines()[-1])


def main():
    suite, wanted = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    pages = sorted((suite / "conformance").rglob("*.html"))
    pages = [
        page for page in pages if wanted in page.name and not NEEDS_A_BROWSER.search(str(page))
    ]
    if not pages:
        sys.exit(f"no such pages under {suite / 'conformance'}")
    known, tally = known_failures(), Counter()
    for page in pages:
        for passed, message in run_page(suite, page):
            if passed:
                tally["passed"] += 1
            elif any(name == page.stem and part in message for name, part in known):
                tally["listed"] += 1
            else:
                tally["unlisted"] += 1
                print(f"FAIL {page.stem} {message}", flush=True)
    print(
        f"{len(pages)} pages: {tally['passed']} of {tally.total()} results pass "
        f"({tally['passed'] / tally.total():.1%}); "
        f"{tally['listed']} failures are listed and {tally['unlisted']} are not"
    )
    return 1 if tally["unlisted"] else 0


if __name__ == "__main__":
    sys.exit(main())
