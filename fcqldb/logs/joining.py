"""Let a run that began as a log go on learning in an environment."""

import json

from fcqldb.errors import Error
from fcqldb.spaces.values import read_value
from fcqldb.training.joining import JoinedEnvironment, began_as_log
from fcqldb.training.loop import Loop
from fcqldb.training.making import Recipe
from fcqldb.training.world import Environment


def join(loop: Loop, world: Environment) -> Loop:
    """Teach a run that began as a log the environment's terms. No choice of its policy changes."""
    if not isinstance(world, JoinedEnvironment):
        return loop
    from fcqldb.logs.absorbing import add_actions, record_event

    database, run = loop.store.database, loop.store.run
    for index, (attribute, source) in enumerate(zip(run.observed, world.sources, strict=True)):
        if world.is_whole and not attribute.path:
            for code, label in source.labels if attribute.labels else ():
                if read_value(label, attribute.rule) != attribute.rule.label_of.get(code, label):
                    raise Error(
                        f"The environment's {attribute.name} = {code} is {label!r}, but the log's "
                        f"labels are {dict(attribute.labels)}. Pass attributes= a function that "
                        "gives the log's values."
                    )
            place = {"path": source.path, "decoder": source.decoder, "attribute_id": index}
            database.rows("logs/write_attribute_source", **place)
            labels = [(index, *label) for label in source.labels]
            database.insert("attribute_label", labels, "OR IGNORE")
    is_recorded = False
    for index, action in enumerate(world.actions):
        stored = run.actions[index]
        is_renamed = action.name not in (stored.name, str(action.value))
        if is_renamed or repr(action.value) != repr(stored.value):  # A log's 1.0 becomes 1.
            if action.name != stored.name and not is_recorded:  # Names tell order and families.
                revision_id = database.row("logs/find_last_revision").revision_id
                record_event(loop.store, "exploring", revision_id)
                is_recorded = True
            described = {"value": action.value, "name": action.name, "vector": action.vector}
            database.rows("logs/write_action_value", action_id=index, **described)
    world.offer_all_actions()
    loop.store.flush()
    loop = add_actions(Loop(database), world.actions[len(run.actions) :])
    loop.store.flush()
    return loop


def name_environment(loop: Loop, made_by: Recipe) -> None:
    """Before a run that began as a log learns in an environment, store how to make that."""
    store = loop.store
    if store.run.environment is None and made_by[0] and began_as_log(store.database):
        kwargs = json.dumps(made_by[1], sort_keys=True)
        store.database.rows("logs/write_environment", name=made_by[0], kwargs=kwargs)
