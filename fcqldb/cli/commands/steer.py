"""`fcqldb steer`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.terminal import printable

_DONE = {
    "add": "Added feature",
    "pin": "Pinned feature",
    "ban": "Made ban",
    "forbid": "Made prohibition",
    "lift": "Lifted",
}


def steer(
    database: options.DatabasePath,
    verb: Annotated[str, typer.Argument(help="add, pin, ban, forbid or lift.")],
    rule: Annotated[str, typer.Argument(help="A rule, such as 'up_1 = enemy', or an id.")],
    action: Annotated[str | None, typer.Option(help="The action to forbid.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why, for the audit trail.")] = None,
) -> None:
    """Add, pin or ban a feature, forbid an action, or lift a prohibition or a ban."""
    from fcqldb.training.steering import steer_file

    feature_id = steer_file(database, verb, options.id_or_rule(rule), action, reason)
    with options.open_knowledge(database) as knowledge:
        text = knowledge.database.row("steering/read_rule_text", feature_id=feature_id).rule
    print(f"{_DONE[verb]} {feature_id}: {printable(text)}")
