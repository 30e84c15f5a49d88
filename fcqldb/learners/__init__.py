"""The learners by name. Each is imported when it is first asked for."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import ValidationError

from fcqldb.errors import Error, unknown
from fcqldb.learners.base import Learner, Settings

DEFAULT = "fitted"
LEARNERS = {
    "fitted": "fitted:Fitted",
    "fcql": "fcql:FCQL",
    "q-learning": "q_learning:QLearning",
    "value-split": "value_split:ValueSplit",
    "sga": "sga:SGA",
    "memory": "memory:MemoryLearner",
}


def learner_class(name: str) -> type[Learner]:
    """The learner that has this name."""
    if name == "simplified":
        raise Error(
            "This file is a rule list written by simplify, and cannot learn or be steered. "
            "Train the original run, then simplify it again."
        )
    if name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    found: type[Learner] = resolve_name(f"{__name__}.{LEARNERS[name]}")
    return found


def checked_settings(name: str, given: Mapping[str, Any]) -> Settings:
    """A learner's settings, with defaults for those not given."""
    model = learner_class(name).Settings
    for setting in given:
        if setting not in model.model_fields:
            raise unknown(f"{name} setting", setting, model.model_fields)
    plain = {
        k: v.tolist() if isinstance(v, np.generic | np.ndarray) else v for k, v in given.items()
    }
    try:
        return model(**plain)
    except ValidationError as error:
        problem = error.errors()[0]
        setting = f"{problem['loc'][0]}={problem['input']!r:.80}" if problem["loc"] else "values"
        raise Error(f"Bad setting {setting}: {problem['msg']}.") from None
