"""`fcqldb features`."""

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows


def features(database: options.DatabasePath, form: options.OutputFormat = Format.TABLE) -> None:
    """Print the learned rules, those that matter most first."""
    from fcqldb.knowledge import KnowledgeBase

    with KnowledgeBase(database) as knowledge:
        print_rows(knowledge.features(), form)
