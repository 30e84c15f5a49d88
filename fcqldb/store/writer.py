"""The one way to change a run: each change goes to the policy's cache and to its audit rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fcqldb.rules.conditions import Derived, Rule
from fcqldb.rules.policy import Feature, Mask
from fcqldb.rules.text import attribute_text, rule_text
from fcqldb.spaces.values import State, Value
from fcqldb.store.database import Database
from fcqldb.store.run import read_features, read_rules, read_run, show_draft
from fcqldb.store.sql import query
from fcqldb.store.states import StateIds
from fcqldb.store.turns import Turn

OPEN, TERMINATED, TRUNCATED, ABANDONED = range(4)
"""How a step or an episode ended."""

# In the order that references need. A value set twice in one tick keeps the later.
_BUFFERS = {
    "step": "",
    "source_row": "",
    "step_adjustment": "",
    "decision_step": "",
    "late_step": "",
    "feature": "",
    "feature_condition": "",
    "derived_condition": "",
    "feature_event": "",
    "event_class_count": "",
    "event_rival": "",
    "rival_score": "",
    "turn": "OR REPLACE",
    "turn_draft": "OR REPLACE",
    "f_value": "OR REPLACE",
    "family_value": "OR REPLACE",
    "table_state": "OR IGNORE",
    "q_value": "OR REPLACE",
    "parameter": "OR REPLACE",
    "reward_class": "",
}


class Rival(NamedTuple):
    """A rule that lost to a feature."""

    rule: str
    gain_ratio: float
    score: float | None = None
    """The learner's own score, where that and not the gain ratio made the choice."""


@dataclass(frozen=True)
class Evidence:
    """Why something happened to a feature."""

    parent_id: int | None = None
    state: State | None = None
    action: int | None = None
    gain_ratio: float | None = None
    score: float | None = None
    reason: str | None = None
    class_counts: Sequence[tuple[Value, int, int]] = ()
    """(class, matched, total)."""
    rivals: Sequence[Rival] = ()
    """The runners-up, best first."""


class Store:
    """Buffers a run's rows. `flush` writes steps and what they taught together."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.run = read_run(database)
        show_draft(database)
        self.policy, self.table = read_features(database, self.run)
        self.table.load()
        self.state_ids = StateIds(database)
        rules = read_rules(database)
        bans = database.rows("store/read_banned")
        self.banned = {rules.get(ban.feature_id, ()) for ban in bans}
        last = database.row("store/read_position")
        self.episode, self.step, self.ending = last.episode, last.steps, last.ending
        self.total_reward = last.total_reward
        self._last_feature_id, self._last_event_id = last.feature_id, last.event_id
        self.tick: int = last.first_tick + self.step - 1
        self.now: float = self.tick
        """The stamp that changes get."""
        self.buffers: dict[str, list[tuple[Any, ...]]] = {table: [] for table in _BUFFERS}
        self._episodes: list[tuple[Any, ...]] = []

    @property
    def finished_episodes(self) -> int:
        """How many episodes have ended."""
        return int(self.episode - (self.ending == OPEN))

    def log_step(
        self,
        state: State,
        action: int,
        probability: float | None,
        reward: float,
        next_state: State,
        ending: int,
        case: int,
        mask: Mask,
        next_mask: Mask,
    ) -> None:
        """Append a step, which opens a new episode if the last one has ended."""
        if self.ending != OPEN:
            self.episode += 1
            self.step, self.total_reward, self.ending = 0, 0.0, OPEN
        self.now = self.tick = self.tick + 1
        self.step += 1
        self.total_reward += reward
        ids = self.state_ids
        self.buffers["step"].append((
            self.tick, self.episode, ids[state], action, probability, reward, ids[next_state],
            ending, case, mask or "", next_mask or "",
        ))  # fmt: skip
        if ending != OPEN:
            self.end_episode(ending)

    def end_episode(self, ending: int) -> None:
        """Close the open episode."""
        self.ending = ending
        self._episodes.append(self._episode_row())

    def _episode_row(self) -> tuple[Any, ...]:
        return self.episode, self.tick - self.step + 1, self.step, self.total_reward, self.ending

    def set_f(
        self,
        feature: Feature,
        action: int,
        value: float | None,
        support: int | None = None,
        standard_error: float | None = None,
    ) -> None:
        """Set an F value. None withdraws it, after which it counts as 0."""
        feature.values[action] = value or 0.0
        row = (feature.feature_id, action, self.now, value, support, standard_error)
        self.buffers["f_value"].append(row)

    def set_family(
        self,
        family: str,
        members: Mapping[int, Feature],
        value: float,
        support: int | None = None,
        standard_error: float | None = None,
    ) -> None:
        """Say that F values which were just set, one for each action, include a family's value."""
        self.buffers["family_value"] += [
            (feature.feature_id, action, self.now, family, value, support, standard_error)
            for action, feature in members.items()
        ]

    def add_to_table(self, state: State, reward_class: float | None = None) -> list[float]:
        """Give a state a Q-table row. Follow it with `set_q`: a row is stored by its values."""
        row = self.table.rows[state] = [0.0] * len(self.run.actions)
        self.buffers["table_state"].append((self.state_ids[state], self.now, reward_class))
        return row

    def set_q(
        self,
        state: State,
        action: int,
        contribution: float | None,
        features_sum: float | None = None,
        support: int | None = None,
        standard_error: float | None = None,
    ) -> None:
        """Set a value in a state's Q-table row. None withdraws it, after which it counts as 0."""
        row = self.table.row(state)
        assert row is not None
        row[action] = contribution or 0.0
        self.buffers["q_value"].append((
            self.state_ids[state], action, self.now, contribution, features_sum, support,
            standard_error,
        ))  # fmt: skip

    def drop_from_table(self, state: State) -> None:
        """Forget the row of a state whose values have all been withdrawn."""
        self.table.rows[state] = None

    def set_parameter(self, name: str, value: float) -> None:
        """Set one of the learner's scalars, such as `temperature` or `epsilon`."""
        if self.policy.parameters.get(name) != value:
            self.policy.parameters[name] = value
            self.buffers["parameter"].append((name, self.now, value))

    def set_turn(self, turn: Turn) -> None:
        """Say who takes the steps from now on."""
        self.buffers["turn"].append((self.now, turn.player, None, None, None, None))
        self.buffers["turn_draft"].append((self.now, *turn[1:]))

    @cached_property
    def _supporting(self) -> dict[Rule, Feature]:
        rules = read_rules(self.database, "policy/read_supporting_rules")
        ids = [row.feature_id for row in self.database.rows("policy/list_supporting_rules")]
        return {rules.get(key, ()): Feature(key, rules.get(key, ()), -1, []) for key in ids}

    def supporting(self, rule: Rule) -> Feature:
        """A draft's rule, which is stored once, and is no feature."""
        if rule not in self._supporting:
            self._supporting[rule] = self._create(rule, "value", -1, None, "supporting", Evidence())
        return self._supporting[rule]

    def adopt(self, rule: Rule, kind: str, evidence: Evidence, tier: int = 1) -> Feature:
        """Make a live feature, without values yet. One of the kind `given` is pinned."""
        feature = self._create(rule, "value", tier, None, kind, evidence)
        self.policy.features[feature.feature_id] = feature
        self.policy.reindex()
        return feature

    def forbid(self, rule: Rule, action: int, evidence: Evidence) -> Feature:
        """Forbid an action wherever a rule holds."""
        prohibition = self._create(rule, "prohibition", 0, action, "forbidden", evidence)
        self.policy.prohibitions.append(prohibition)
        self.policy.reindex()
        return prohibition

    def ban(self, rule: Rule, evidence: Evidence) -> None:
        """Keep a rule from being adopted."""
        self._create(rule, "ban", 0, None, "banned", evidence)
        self.banned.add(rule)

    def _create(
        self, rule: Rule, role: str, tier: int, forbids: int | None, kind: str, evidence: Evidence
    ) -> Feature:
        self._last_feature_id += 1
        values = [0.0] * len(self.run.actions)
        feature = Feature(self._last_feature_id, rule, tier, values, kind == "given", forbids)
        text = rule_text(rule, self.policy.attributes)
        self.buffers["feature"].append((feature.feature_id, role, text, len(rule), tier, forbids))
        self.buffers["feature_condition"] += [
            (feature.feature_id, position, member, condition.sources[0], condition.op, value)
            for position, condition in enumerate(rule)
            for member, value in enumerate(condition.members)
        ]
        for position, (attribute, *_) in enumerate(rule):
            if isinstance(attribute, Derived):
                name = attribute_text(attribute, self.policy.attributes)
                row = (feature.feature_id, position, attribute.second, attribute.weight, name)
                self.buffers["derived_condition"].append(row)
        self.record(feature, kind, evidence)
        return feature

    def find(self, rule: Rule) -> Feature | None:
        """The live feature that has this rule."""
        return next((f for f in self.policy.features.values() if f.rule == rule), None)

    def remove(self, feature: Feature, evidence: Evidence) -> None:
        """End the life of a feature or a prohibition. Its history stays."""
        self.record(feature, "removed", evidence)
        if feature.forbids is None:
            del self.policy.features[feature.feature_id]
        else:
            self.policy.prohibitions.remove(feature)
        self.policy.reindex()

    def record(self, feature: Feature, kind: str, evidence: Evidence) -> None:
        """Add an event to a feature's life."""
        event_id = self._last_event_id = self._last_event_id + 1
        state_id = None if evidence.state is None else self.state_ids[evidence.state]
        self.buffers["feature_event"].append((
            event_id, self.now, self.episode, self.step, feature.feature_id, kind,
            evidence.parent_id, state_id, evidence.action, evidence.gain_ratio, evidence.score,
            evidence.reason,
        ))  # fmt: skip
        self.buffers["event_class_count"] += [(event_id, *row) for row in evidence.class_counts]
        for rank, rival in enumerate(evidence.rivals, start=1):
            self.buffers["event_rival"].append((event_id, rank, rival.rule, rival.gain_ratio))
            if rival.score is not None:
                self.buffers["rival_score"].append((event_id, rank, rival.score))

    @contextmanager
    def between_steps(self) -> Iterator[None]:
        """Stamp changes as a user's: after all that the last step taught, and before the next."""
        self.now = self.tick + 0.5
        try:
            yield
        finally:
            self.now = self.tick

    def note(self, kind: str, detail: str | None = None) -> None:
        """Record a start, a stop or another event that teaches nothing."""
        self.database.rows("store/write_run_event", tick=self.tick, kind=kind, detail=detail)

    def flush(self) -> None:
        """Write every buffered row into the open transaction, where queries can see it."""
        self.state_ids.flush()
        if self.ending == OPEN:
            self._episodes.append(self._episode_row())
        self.database.driver.executemany(query("store/write_episode"), self._episodes)
        self._episodes.clear()
        for table, rows in self.buffers.items():
            self.database.insert(table, rows, _BUFFERS[table])
            rows.clear()
        self.table.trim()

    def commit(self) -> None:
        """Make everything so far durable."""
        self.flush()
        self.database.commit()
