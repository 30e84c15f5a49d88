"""Tell a new run's attributes from its first observation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fcqldb.deciding.requests import TypedText, checked_names, typed_attribute
from fcqldb.errors import Error
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.reader import with_named_index
from fcqldb.tables.identifiers import identifies_rows, is_named_as_id
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import Cells, Table
from fcqldb.tables.values import is_named_as_version, read_as, recognise, yes_no_labels


def first_attributes(observation: Any) -> list[Attribute]:
    """The attributes of a first observation or batch, with the types that `fit` would give."""
    if isinstance(observation, pd.DataFrame):
        frame = with_named_index(observation)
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
        is_index = isinstance(observation, pd.DataFrame) and name not in observation
        if is_index and _names_rows(cells):
            continue
        if not len(cells.values):
            raise Error(
                f"The first observation has no value for {name!r}, so its type is unknown. "
                "Declare the types with attributes=, or with --attribute."
            )
        type_ = recognise(cells, is_named_as_id(name))
        if type_ in ("text", "mixed") and _are_amounts(cells):
            type_ = "number"
        attribute = typed_attribute(name, type_)
        if attribute.type in ("text", "mixed") and (labels := yes_no_labels(cells)):
            attribute = replace(attribute, labels=labels, type="text")
        attributes.append(attribute)
    return attributes


def _names_rows(cells: Cells) -> bool:
    """Whether an index holds ids or times, which `fit` would make no rules from."""
    if is_named_as_id(cells.name) and len(cells.values) == len(cells.codes):
        return True
    numbers = read_as(cells, "number") if recognise(cells) == "number" else None
    return identifies_rows(cells, numbers) is not None


def _are_amounts(cells: Cells) -> bool:
    """Whether text would be numbers in a CSV file. Forms and much JSON give "123.45"."""
    has_text = any(isinstance(value, str) for value in cells.values)
    if not has_text or is_named_as_id(cells.name) or is_named_as_version(cells.name):
        return False
    texts = np.array([str(value) for value in cells.values], dtype=object)
    as_file = replace(cells, table=replace(cells.table, is_text=True), values=texts)
    try:
        return recognise(as_file) == "number"
    except Error:
        raise Error(
            f"The first observation has text that looks like amounts in {cells.name!r}, but not "
            "all of it is plain numbers. Correct it, or declare the types with attributes=."
        ) from None
