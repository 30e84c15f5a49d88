"""Miyamoto and Uehara's Feature Constructive Q-Learning. Equation numbers are the paper's.

The three-case policy, with equations 3 and 4, is `Policy.probabilities`: features are tier 1 and
the Q table is tier 2. Construction and selection are the queries in `queries/fcql/`.
"""

import json
from contextlib import nullcontext
from functools import cached_property
from math import exp, inf
from typing import Any, ClassVar

from pydantic import Field

from fcqldb.errors import Error
from fcqldb.learners import base
from fcqldb.learners.criterion import CriterionText, bounded, install_criterion
from fcqldb.learners.given import GIVEN_AT_START, RuleTexts, give_features
from fcqldb.learners.q_learning import add_state, update_q
from fcqldb.limits import MAX_REWARD_CLASSES
from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.rules.policy import FEATURE, TABLE, Feature, draw_index, only_allowed
from fcqldb.rules.text import rule_text
from fcqldb.store.sql import query
from fcqldb.store.writer import Evidence, Rival, Store

RIVALS = 3


class Settings(base.Settings):
    """The defaults are the paper's constants."""

    FIXED: ClassVar[dict[str, str]] = {
        "reward_classes": "each state of the Q table is stored with its class. Start a new file",
        "features": GIVEN_AT_START,
    }

    learning_rate: float = Field(0.9, gt=0, le=1)
    """The paper's alpha."""
    discount: float = Field(0.9, ge=0, le=1)
    """The paper's gamma."""
    temperature: float = Field(0.4, gt=0)
    delay: int = Field(400, ge=0)
    """Construction starts once the Q table holds more states than this."""
    reward_classes: tuple[float, ...] | None = Field(None, max_length=MAX_REWARD_CLASSES)
    """A value belongs to the nearest; 0 is always one. If unset: the distinct rewards seen."""
    feedback: bool = True
    """Whether a feature that is constructed again has its F value updated."""
    construction: bool = True
    features: RuleTexts = ()
    """Features to start with. They are never removed."""
    criterion: CriterionText = None
    """A .sql file that scores the candidates in place of the gain ratio. Its text is stored."""


class FCQL(base.Learner):
    """The paper's `Learn` procedure."""

    Settings = Settings

    def __init__(self, settings: base.Settings, store: Store) -> None:
        super().__init__(settings, store)
        database = store.database
        database.rows("construction/create_gain_ratios")
        database.rows("fcql/create_workspace")
        install_criterion(database, self.settings.criterion)
        self._classes = [reward for (reward,) in database.rows("fcql/read_reward_classes")]
        self._uncounted = [state_id for (state_id,) in database.rows("fcql/list_table_states")]
        self._table_size = len(self._uncounted)

    def begin(self) -> None:
        self.store.set_parameter("temperature", self.settings.temperature)
        for reward in {0.0, *(self.settings.reward_classes or ())}:
            self._add_class(reward)
        give_features(self, self.settings.features)

    def change(self, settings: Any, names: set[str]) -> None:
        super().change(settings, names)
        self.store.set_parameter("temperature", settings.temperature)
        install_criterion(self.store.database, settings.criterion)

    def learn(self, step: base.Step) -> None:
        if step.reward not in self._classes and self.settings.reward_classes is None:
            self._add_class(step.reward)
        surprising = step.reward != 0 and not self._predicted(step)
        if step.case == FEATURE:
            self._update_f(self._drawn_feature(step), step)
        elif step.case == TABLE:
            update_q(self.store, step, self.settings.learning_rate, self.settings.discount)
        elif step.reward != 0:
            self._add_to_table(step)
        if surprising and self.settings.construction and self._table_size > self.settings.delay:
            self._construct(step)

    def _predicted(self, step: base.Step) -> bool:
        values = (feature.values[step.action] for feature in self.policy.matching(step.state))
        return any(value * step.reward > 0 and self._class_of(value) != 0 for value in values)

    def _drawn_feature(self, step: base.Step) -> Feature:
        """The feature of equation 3's pair, given its action."""
        features = self.policy.matching(step.state)
        if len(features) == 1:
            return features[0]
        values = [feature.values[step.action] for feature in features]
        top, temperature = max(values), self.settings.temperature
        weights = [exp((value - top) / temperature) for value in values]
        return features[draw_index(weights, step.draw * sum(weights))]

    def _update_f(self, feature: Feature, step: base.Step) -> None:
        """Equation 2, and the removal of a feature whose F values have all fallen to class 0."""
        best_next = 0.0
        if not step.terminated and self.policy.matching(step.next_state):
            best_next = max(only_allowed(self.policy.values(step.next_state), step.next_allowed))
        old = feature.values[step.action]
        target = step.reward + self.settings.discount * best_next
        new = old + self.settings.learning_rate * (target - old)
        if new == old:
            return
        self.store.set_f(feature, step.action, new)
        low, high = self._class_zero
        fell = low <= new <= high and not low <= old <= high
        if fell and not feature.pinned and all(low <= value <= high for value in feature.values):
            reason = "every F value is in reward class 0"
            self.store.remove(feature, Evidence(None, step.state, step.action, reason=reason))

    def _add_to_table(self, step: base.Step) -> None:
        """Equation 6."""
        add_state(self.store, step.state, self._class_of(step.reward))
        self.store.set_q(step.state, step.action, step.reward)
        self._uncounted.append(self.store.state_ids[step.state])
        self._table_size += 1

    def _construct(self, step: base.Step) -> None:
        """Adopt the best candidate by equation 1, or give feedback if it is a feature already."""
        best = self._select(step)
        if best is None:
            return
        rule, evidence = best
        feature = self.store.find(rule)
        if feature is None:
            feature = self.store.adopt(rule, "adopted", evidence)
            for action in range(len(feature.values)):
                self.store.set_f(feature, action, step.reward if action == step.action else 0.0)
        elif self.settings.feedback:
            self.store.record(feature, "feedback", evidence)
            self._update_f(feature, step)

    def _select(self, step: base.Step) -> tuple[Rule, Evidence] | None:
        """The candidate of the best gain ratio that is not banned, with its evidence."""
        store, database = self.store, self.store.database
        state_id = store.state_ids[step.state]
        store.flush()
        if self._uncounted:
            database.rows("fcql/count_new_states", state_ids=json.dumps(self._uncounted))
            self._uncounted.clear()
        matching = [feature.feature_id for feature in self.policy.matching(step.state)]
        database.rows("fcql/count_candidates", state_id=state_id, matching=json.dumps(matching))
        # One rule can be constructed from each of its parents, so read more rows than are needed.
        most = (1 + RIVALS + len(store.banned)) * (1 + len(matching))
        ranked: dict[Rule, tuple[int, int | None, float, float]] = {}
        for candidate_id, parent_id, *added, ratio, score in self._best_candidates(most):
            inherited = () if parent_id is None else self.policy.features[parent_id].rule
            rows = (Condition(a, "=", step.state[a]) for a in added if a is not None)
            rule = conjunction([*inherited, *rows])
            if rule not in store.banned:
                ranked.setdefault(rule, (candidate_id, parent_id, ratio, score))
        if not ranked:
            return None
        (rule, (candidate_id, parent_id, ratio, score)), *others = ranked.items()
        counts = database.rows("construction/read_class_counts", candidate_id=candidate_id)
        rivals = [
            Rival(rule_text(rival, self.policy.attributes), scored[2])
            for rival, scored in others[:RIVALS]
        ]
        return rule, Evidence(
            parent_id, step.state, step.action, ratio, score, None, counts, rivals
        )

    def _best_candidates(self, most: int) -> list[Any]:
        database = self.store.database
        with bounded(database) if self.settings.criterion else nullcontext():
            rows = database.driver.execute(query("fcql/select_best"), {"most": most}).fetchall()
        for *_, score in rows:
            if not isinstance(score, int | float) or abs(score) == inf:
                raise Error(f"The criterion gave the score {score!r:.80}; give a finite number.")
        return rows

    def _add_class(self, reward: float) -> None:
        if self.settings.reward_classes is None and len(self._classes) == MAX_REWARD_CLASSES:
            raise Error(
                f"fcql has seen more than {MAX_REWARD_CLASSES} distinct rewards. Start a run with "
                "reward_classes set, or use the fitted learner, which needs no classes."
            )
        self._classes.append(reward)
        self.store.buffers["reward_class"].append((reward, self.store.now))
        self.__dict__.pop("_class_zero", None)

    def _class_of(self, value: float) -> float:
        """The nearest reward class. Halfway between two, the one nearer to 0."""
        return float(min(self._classes, key=lambda reward: (abs(reward - value), abs(reward))))

    @cached_property
    def _class_zero(self) -> tuple[float, float]:
        """The range of the values that are in class 0."""
        below = max((reward for reward in self._classes if reward < 0), default=-inf)
        above = min((reward for reward in self._classes if reward > 0), default=inf)
        return below / 2, above / 2
