"""The options that say how a table is written, which `fit` and `predict` share."""

from typing import Annotated

import typer

Query = Annotated[str | None, typer.Option(metavar="SQL", help="The SELECT to run on a URL.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel file.")]
Separator = Annotated[
    str | None, typer.Option(metavar="CHAR", help="If it is not a comma, semicolon, tab or bar.")
]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark, where 1,234 is ambiguous.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="If the text is not UTF-8.")]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="Text that means a missing value.")
]
