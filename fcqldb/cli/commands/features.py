"""`fcqldb features`."""

import sys

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows


def features(
    database: options.DatabasePath,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Print the policy's text, then its features. CSV and JSON have only the features."""
    from fcqldb.store.sql import query
    from fcqldb.training.policy_text import printed_lines

    with options.open_knowledge(database, as_of) as knowledge, knowledge.database.transaction():
        opened = knowledge.database
        opened.copy_views()
        opened.rows("inspect/hold_choices")
        rows = opened.table(query("inspect/list_features"))
        if form == Format.TABLE:
            print(*printed_lines(knowledge), "", sep="\n")
    print_rows(rows, form)
    if not rows.rows:
        print("No features: the policy tests no condition.", file=sys.stderr)
