"""Store a small run of each learner in the newest format: `python -m tests.formats.generate`.

Run it once for each format, just before that format is released. The files of a released format
are never made again, because they stand for the files that users have.
"""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import fcqldb
from fcqldb.store.sql import migrations
from tests.support.crashes import RUNS

STEPS = 333


def main():
    for learner, options in RUNS.items():
        with TemporaryDirectory() as folder:
            with fcqldb.Agent(Path(folder, "run.db"), learner=learner, **options) as agent:
                copy = agent.learn(steps=STEPS).backup(Path(folder, "copy.db"))
            stored = Path(__file__).with_name(f"{max(migrations())}-{learner}.db.gz")
            stored.write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        print(f"{stored.name}: {stored.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
