"""`fcqldb steer`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from fcqldb.cli import options
from fcqldb.errors import Error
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
    verb: Annotated[str, typer.Argument(help="add, pin, ban, forbid, lift or set.")],
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="RULE | NAME=VALUE...",
            help="A rule, such as 'up_1 = enemy', or an id. After set: the settings.",
        ),
    ],
    action: Annotated[str | None, typer.Option(help="The action to forbid.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why, for the audit trail.")] = None,
) -> None:
    """Add, pin or ban a feature, forbid an action, lift a prohibition or a ban, or set settings."""
    if verb != "set":
        _change_rules(database, verb, words, action, reason)
    elif action is not None:
        raise Error("An action goes with forbid or lift, not with set.")
    else:
        _change_settings(database, options.assignments(words), reason)


def _change_rules(
    database: Path, verb: str, words: list[str], action: str | None, reason: str | None
) -> None:
    from fcqldb.training.steering import steer, steering

    if verb in _DONE and len(words) > 1:
        raise Error(f"{verb} takes one rule or id. Put quotes around a rule: 'up_1 = enemy'.")
    with steering(database) as loop:
        feature_id = steer(loop, verb, options.id_or_rule(words[0]), action, reason)
        text = loop.store.database.row("steering/read_rule_text", feature_id=feature_id).rule
    print(f"{_DONE[verb]} {feature_id}: {printable(text)}")


def _change_settings(database: Path, given: dict[str, Any], reason: str | None) -> None:
    from fcqldb.training.steering import set_settings, steering

    with steering(database) as loop:
        changes = set_settings(loop, given, reason)
    for name in given:
        if name in changes:
            old, new = (printable(json.dumps(v, ensure_ascii=False)) for v in changes[name])
            print(f"Set {name} from {old:.200} to {new:.200}.")
        else:
            print(f"{name} already has that value.")
