"""An environment's arguments as JSON, and back again with the types that they had.

JSON would turn a tuple into a list and a key into text, and a run's file sorts the keys. So such a
value is stored under a tag, as in {"$tuple": [2, 2]}.
"""

import math
from typing import Any

import numpy as np

_TUPLE, _DICT, _NUMPY = "$tuple", "$dict", "$numpy"


def encoded(value: Any) -> Any:
    """The JSON form of a value. It raises TypeError if `decoded` could not give the value back."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.longdouble):
        return {_NUMPY: [value.dtype.str, encoded(value.item())]}
    if kind is list:
        return list(map(encoded, value))
    if kind is tuple:
        return {_TUPLE: list(map(encoded, value))}
    if kind is not dict:
        raise TypeError(f"JSON has no form for {value!r:.80}")
    has_plain_keys = all(type(key) is str and not key.startswith("$") for key in value)
    if has_plain_keys and list(value) == sorted(value):
        return {key: encoded(each) for key, each in value.items()}
    return {_DICT: [[encoded(key), encoded(each)] for key, each in value.items()]}


def decoded(stored: Any) -> Any:
    """The value that has this JSON form."""
    if isinstance(stored, list):
        return list(map(decoded, stored))
    if not isinstance(stored, dict):
        return stored
    if _TUPLE in stored:
        return tuple(decoded(stored[_TUPLE]))
    if _DICT in stored:
        return dict(decoded(stored[_DICT]))
    if _NUMPY in stored:
        dtype, value = stored[_NUMPY]
        return np.dtype(dtype).type(value)
    return {key: decoded(each) for key, each in stored.items()}
