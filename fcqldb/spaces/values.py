"""The values of attributes, as users know them."""

Value = str | int | float | None
"""An attribute's value as the user knows it. None is a missing value."""

State = tuple[Value, ...]
