"""The tasks that judge the default learner, each scored from 0 to 1.

0 is the best single action, or chance. 1 is the optimum where that is known, and otherwise a good
hand-written policy or a peer's best. Saved results know a task by its name, so a task that changes
must get a new name.
"""

from importlib.util import find_spec
from pathlib import Path

from benchmarks.tasks import decisions, logs, simulators
from benchmarks.tasks.kinds import FromFile, Task

GROUPS = {"simulators": simulators.TASKS, "decisions": decisions.TASKS, "logs": logs.TASKS}
TASKS = {name: task for group in GROUPS.values() for name, task in group.items()}


def lacking(name: str, data: Path | None) -> str | None:
    """What a task needs and does not have, given the folder of public data."""
    task = TASKS[name]
    if isinstance(task, FromFile) and (data is None or not (data / task.file).is_file()):
        return f"{task.file} in the folder that --data names"
    if name == "lander" and find_spec("Box2D") is None:
        return "the package gymnasium[box2d]"
    return None


def load(name: str, data: Path | None = None) -> Task:
    """The task of this name, which must lack nothing."""
    task = TASKS[name]
    if isinstance(task, FromFile):
        return task.build(data / task.file)
    return task
