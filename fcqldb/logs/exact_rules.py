"""Prefer exact rules, where a log has two actions of which one is always right.

Least squares favours features that do not overlap, even at the price of wrong decisions: it takes
the lines of o, and misses the draws, because two lines of x would add up to too much. So a cover
is tried as well, and the learner refits on it if it decides more rows rightly, or as many in fewer
words.
"""

import numpy as np

from fcqldb.learners.fitted import Fitted
from fcqldb.logs.assessing.scoring import score_steps
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.logs.covering import Covering
from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.store.writer import TERMINATED, Evidence, Store
from fcqldb.tables.table import Array

_FEW_VALUES = 32
_MOST_CELLS = 10_000_000
"""Bounds the conditions times the rows that the search looks at."""


def prefer_exact_rules(store: Store, learner: Fitted, log: StoredSteps) -> None:
    """Replace the features by a cover of one action's wins, if that is better."""
    steps = np.flatnonzero(~log.held_out)
    features = [feature for feature in store.policy.features.values() if feature.rule]
    is_steered = store.banned or any(feature.pinned for feature in features)
    is_yes_or_no = log.action_count == len(np.unique(log.rewards[steps])) == 2
    if not features or is_steered or not is_yes_or_no or (log.endings != TERMINATED).any():
        return
    succeeded = log.rewards[steps] == log.rewards[steps].max()
    right = np.where(succeeded, log.actions[steps], 1 - log.actions[steps])
    states, rights = np.unique([log.states[steps], right], axis=1)
    conditions = _conditions(log, states)
    if len(np.unique(states)) < len(states) or len(conditions) < 2:
        return
    searched = np.random.default_rng(0).permutation(len(states))[: _MOST_CELLS // len(conditions)]
    passes = np.array([log.passing(each, states[searched]) for each in conditions], np.float32)

    is_negation = np.array([condition.op == "!=" for condition in conditions])
    errors = (score_steps(store, log, 0.0).greedy_actions[steps] != right).sum()
    best, chosen = (errors, sum(len(feature.rule) for feature in features)), None
    for action in (0, 1):
        cover = Covering(passes, rights[searched] == action, is_negation).find()
        rules = [conjunction(conditions[test] for test in tests) for tests in cover]
        if 0 < len(rules) <= learner.settings.max_features:
            rank = (_choices(log, steps, rules) != right).sum(), sum(map(len, rules))
            if rank < best:
                best, chosen = rank, (rules, action)
    if chosen is not None:
        rules, action = chosen
        _adopt(
            store, learner, {r: log.matching(r, states) for r in rules}, rights == action, action
        )


def _conditions(log: StoredSteps, states: Array) -> list[Condition]:
    """The conditions on attributes of few values, the plainest first."""
    equalities, thresholds = [], []
    for attribute, categories in enumerate(log.categories):
        seen = np.unique(log.columns[attribute][states]).tolist()
        if not 1 < len(seen) <= _FEW_VALUES:
            continue
        if categories is None:
            values = [None if value != value else value for value in seen]
            thresholds += [Condition(attribute, "<=", v) for v in values[:-1] if v is not None]
        else:
            values = [categories[code] for code in seen]
        equalities += [Condition(attribute, "=", value) for value in values]
    above = [condition._replace(op=">") for condition in thresholds]
    return [*thresholds, *above, *equalities, *(each._replace(op="!=") for each in equalities)]


def _choices(log: StoredSteps, steps: Array, rules: list[Rule]) -> Array:
    """The actions that least squares on some rules would choose."""
    design = np.array([log.matching(rule, log.states[steps]) for rule in [(), *rules]], float).T
    values = []
    for action in (0, 1):
        taken = log.actions[steps] == action
        values.append(design @ np.linalg.lstsq(design[taken], log.rewards[steps][taken])[0])
    return np.asarray(np.round(values[1] - values[0], 9) > 0)


def _adopt(
    store: Store, learner: Fitted, matches: dict[Rule, Array], wins: Array, action: int
) -> None:
    database, name = store.database, store.run.actions[action].name
    for feature in list(store.policy.features.values()):
        database.rows("logs/clear_feature_terms", feature_id=feature.feature_id)
        if not feature.rule:
            database.insert("fitted_term", [(feature.feature_id, action)])
        elif feature.rule not in matches:
            store.remove(feature, Evidence(reason=f"replaced by exact rules for {name}"))
    for rule, matched in matches.items():
        won, lost = int((matched & wins).sum()), int((matched & ~wins).sum())
        totals = {"wins": int(wins.sum()), "losses": int((~wins).sum())}
        ((gain_ratio,),) = database.rows("logs/compute_gain_ratio", won=won, lost=lost, **totals)
        evidence = Evidence(
            action=action,
            gain_ratio=gain_ratio,
            reason=f"one of {len(matches)} exact rules for {name}",
            class_counts=[("wins", won, totals["wins"]), ("loses", lost, totals["losses"])],
        )
        learner.added(store.find(rule) or store.adopt(rule, "adopted", evidence))
    learner.steered()
