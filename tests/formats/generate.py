"""Store a run of each learner, a log run, a rule list and a live run in the newest format.

    python -m tests.formats.generate

Run it once for each format, just before that format is released. The files of a released format
are never made again, because they stand for the files that users have.
"""

import gzip
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import fcqldb
from fcqldb.store.sql import migrations
from tests.formats import logs, services
from tests.support.crashes import RUNS

STEPS = 333


def store(name, path):
    stored = Path(__file__).with_name(f"{max(migrations())}-{name}.db.gz")
    stored.write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    print(f"{stored.name}: {stored.stat().st_size:,} bytes")


def record(name, decisions):
    stored = Path(__file__).with_name(f"{max(migrations())}-{name}.json")
    stored.write_text(json.dumps(decisions) + "\n")


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        for learner, options in RUNS.items():
            with fcqldb.Agent(folder / f"{learner}.db", learner=learner, **options) as agent:
                store(learner, agent.learn(steps=STEPS).backup(folder / f"{learner}-copy.db"))
        for kind, path in logs.write(folder).items():
            store(kind, path)
            record(kind, logs.decisions(path))
        for kind, path in services.write(folder).items():
            store(kind, path)
            record(kind, services.decisions(kind, path))


if __name__ == "__main__":
    main()
