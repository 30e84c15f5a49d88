"""Logs that already know their steps: another run, and a local Minari dataset."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_REWARD
from fcqldb.logs.reading.log import Log, Reading
from fcqldb.spaces.actions import describe_actions, narrowed, observed_masks, read_mask
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.observations import describe
from fcqldb.spaces.reader import Reader
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import Run, read_run
from fcqldb.store.states import read_states
from fcqldb.store.writer import OPEN, TERMINATED, TRUNCATED
from fcqldb.tables.inputs import extra
from fcqldb.tables.table import Array

_CHUNK = 20_000


def log_from_run(path: Path) -> Log:
    """The steps of another run, with its masks and probabilities. A row is a step's tick."""
    with closing(Database(path)) as database, database.transaction():
        log = stored_log(database, read_run(database), logged_only=False)
    if log is None:
        raise Error(f"{path} has no steps to learn from.")
    return log


def stored_log(database: Database, run: Run, logged_only: bool = True) -> Log | None:
    """A run's steps, if it has any: those that came from logs, or all."""
    steps = database.frame("logs/read_run_as_log", logged_only=logged_only)
    if steps.empty:
        return None
    ids, places = np.unique(steps[["state", "next_state"]], return_inverse=True)
    steps[["state", "next_state"]] = places.reshape(-1, 2)
    steps["probability"] = steps["probability"].astype(float)
    for name in ("mask", "next_mask"):  # One that is older than an action does not allow it.
        steps[name] = steps[name].astype(object).str.ljust(len(run.actions), "0")
    chunks = [
        _columns(list(read_states(database, chunk.tolist()).values()), run.observed)
        for chunk in np.split(ids, range(_CHUNK, len(ids), _CHUNK))
    ]
    columns = [np.concatenate(parts) for parts in zip(*chunks, strict=True)]
    log = Log(database.path.name, None, list(run.observed), columns, list(run.actions), steps, [])
    log.environment = run.environment, run.environment_kwargs
    return log


def log_from_minari(path: Path) -> Log:
    """A dataset's steps, numbered from 1. Nothing is downloaded."""
    folder = next((p for p in (path / "data", path) if (p / "metadata.json").is_file()), None)
    if folder is None:
        raise Error(f"{path} is a folder, but not a Minari dataset: it has no metadata.json.")
    name = folder.resolve().parent.name
    with extra("minari"):
        import minari

        try:
            _refuse_imports(name, json.loads((folder / "metadata.json").read_bytes()))
            dataset = minari.MinariDataset(folder.resolve())
            episodes = [episode for episode in dataset.iterate_episodes() if len(episode.rewards)]
        except (OSError, ValueError, KeyError, TypeError, AttributeError, AssertionError) as error:
            raise Error(f"{folder} is not a readable Minari dataset: {error}") from None
    if not episodes:
        raise Error(f"{name} has no steps to learn from.")
    attributes, actions = describe(dataset), describe_actions(dataset)
    reader = Reader(attributes)
    indices = {str(np.asarray(a.native()).tolist()): index for index, a in enumerate(actions)}
    states: list[State] = []
    steps: list[tuple[Any, ...]] = []
    for episode in episodes:
        first, length = len(states), len(episode.rewards)
        where = f"{name}, episode {episode.id}"
        states += reader.read_any(episode.observations)[0]
        if len(states) != first + length + 1:
            raise Error(f"{where} needs one more observation than it has actions.")
        masks = (episode.infos or {}).get("action_mask", [None] * (length + 1))
        observed = observed_masks(episode.observations, actions, length + 1, True)
        masks = list(map(narrowed, [read_mask(mask, actions) for mask in masks], observed))
        for at, (action, reward) in enumerate(zip(episode.actions, episode.rewards, strict=True)):
            index = indices.get(str(np.asarray(action).tolist()))
            if index is None or not abs(reward) <= MAX_REWARD:
                raise Error(f"{where}, step {at + 1} has action {action} and reward {reward}.")
            ending = TERMINATED if episode.terminations[at] else TRUNCATED
            steps.append((
                len(steps) + 1, first + at, index, np.nan, float(reward), first + at + 1,
                ending if at == length - 1 else OPEN, masks[at], masks[at + 1],
            ))  # fmt: skip
    names = "row state action probability reward next_state ending mask next_mask".split()  # noqa: SIM905
    frame = pd.DataFrame(steps, columns=names)
    return Log(name, None, attributes, _columns(states, attributes), actions, frame, [])


def _refuse_imports(name: str, metadata: dict[str, Any]) -> None:
    """For spaces that were not stored, Minari makes whatever environment the dataset names."""
    if {"observation_space", "action_space"} <= metadata.keys():
        return
    spec = json.loads(metadata["env_spec"])
    wrappers = [str(each["entry_point"]) for each in spec["additional_wrappers"]]
    if (
        spec["id"] not in gymnasium.registry
        or gymnasium.registry[spec["id"]].entry_point != spec["entry_point"]
        or "env_id" in spec["kwargs"]  # Environments that take one import what it names.
        or not all(each.startswith("gymnasium.wrappers.") for each in wrappers)
    ):
        raise Error(
            f"{name} does not store its spaces, and finding them would import "
            f"{', '.join(map(repr, [spec['entry_point'], *wrappers]))}. If you trust that, import "
            f"the module that registers {spec['id']!r} and call fcqldb.fit in Python, or save the "
            "dataset again with observation_space and action_space."
        )


def _columns(states: list[State], attributes: Sequence[Attribute]) -> list[Array]:
    return [
        np.array(values, dtype=float if attribute.kind == "number" else object)
        for attribute, values in zip(attributes, zip(*states, strict=True), strict=False)
    ]


def choose_attributes(log: Log, chosen: Sequence[str], ignored: Sequence[str]) -> Log:
    """Keep some of a recording's attributes, and say how each was read."""
    names = [attribute.name for attribute in log.attributes]
    for name in [*chosen, *ignored]:
        if name not in names:
            raise Error(f"{log.name}: {unknown('attribute', name, names)}")
    kept = [names.index(name) for name in chosen or names if name not in ignored]
    if not kept:
        raise Error(f"{log.name} has no attribute left to make rules from.")
    log.readings = [
        Reading(name, "attribute", log.attributes[index].rule.type)
        if index in kept
        else Reading(name, "ignored")
        for index, name in enumerate(names)
    ]
    log.columns = [log.columns[index] for index in kept]
    log.attributes = [log.attributes[index] for index in kept]
    if len(kept) < len(names):
        # Part of an observation is read by name, as a table's columns are.
        log.attributes = [replace(a, path="", decoder="", type=a.rule.type) for a in log.attributes]
    return log
