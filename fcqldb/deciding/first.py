"""Tell a new run's attributes from its first observation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fcqldb.deciding.requests import TypedText, checked_names, typed_attribute
from fcqldb.errors import Error
from fcqldb.spaces.attributes import Attribute
from fcqldb.tables.identifiers import is_named_as_id
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import Table
from fcqldb.tables.values import recognise, yes_no_labels


def first_attributes(observation: Any) -> list[Attribute]:
    """The attributes of a first observation or batch, with the types that `fit` would give."""
    if isinstance(observation, pd.DataFrame):
        frame = observation
    else:
        rows = observation if isinstance(observation, list | tuple) else [observation]
        if not all(isinstance(row, Mapping | pd.Series) for row in rows):
            raise Error("Give an observation as a mapping from names to values.")
        frame = pd.DataFrame([dict(row) for row in rows], dtype=object)
    if not len(frame):
        raise Error("The first batch is empty, so it does not show what the attributes are.")
    names, is_text = checked_names(list(frame.columns)), isinstance(observation, TypedText)
    table = Table(
        "the first observation", names, np.arange(len(frame)) + 1,
        lambda index: frame.iloc[:, index], Dialect(), is_text,
    )  # fmt: skip
    attributes = []
    for name in names:
        cells = table.cells(name)
        if not len(cells.values):
            raise Error(
                f"The first observation has no value for {name!r}, so its type is unknown. "
                "Declare the types with attributes=, or with --attribute."
            )
        attribute = typed_attribute(name, recognise(cells, is_named_as_id(name)))
        if attribute.type in ("text", "mixed") and (labels := yes_no_labels(cells)):
            attribute = replace(attribute, labels=labels, type="text")
        attributes.append(attribute)
    return attributes
