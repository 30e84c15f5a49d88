"""Run the manual's examples, and write what they print into the pages.

python -m tests.manual.renew [PAGE ...]

Read the changes afterwards, since a sentence may describe an output.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.manual.examples import follow
from tests.manual.pages import PAGES


def main(names):
    for page in [Path(name).resolve() for name in names] or PAGES:
        with TemporaryDirectory() as folder:
            renewed = follow(page, Path(folder))
        if renewed != page.read_text(encoding="utf-8"):
            page.write_text(renewed, encoding="utf-8")
            print(f"Renewed {page.name}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
