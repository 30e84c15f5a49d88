"""`fcqldb features`."""

import sys

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows


def features(
    database: options.DatabasePath,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Print the learned rules, those that matter most first."""
    with options.open_knowledge(database, as_of) as knowledge:
        rows = knowledge.features()
    print_rows(rows, form)
    if rows.empty:
        print(
            "No features. Any values are in the views policy_values and q_values.", file=sys.stderr
        )
