"""One round, top to bottom: from the sample to a new draft of the policy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.construction import Construction
from fcqldb.learners.fitted.design import Design
from fcqldb.learners.fitted.drafts import Draft, baseline_of, terms_of, write_draft
from fcqldb.learners.fitted.exploration import benefit_of_doubt, boldness, suspicions
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.imitation import Imitation
from fcqldb.learners.fitted.restarts import best_of_restarts, plainest
from fcqldb.learners.fitted.sample import Sample, Slope
from fcqldb.learners.fitted.settings import Settings
from fcqldb.learners.fitted.terms import (
    ALL,
    OWN,
    Line,
    Term,
    Tied,
    lines_of,
    preferences_of,
    rules_of,
)
from fcqldb.learners.fitted.values import Iteration
from fcqldb.learners.fitted.waves import Waves
from fcqldb.rules.conditions import Rule
from fcqldb.rules.families import Families
from fcqldb.rules.policy import Policy
from fcqldb.store.writer import Evidence, Store

Kind = Literal["training", "log", "steering", "trimming"]
_SUSPECTED = Evidence(reason="the only action that was tried here did badly")


@dataclass(frozen=True)
class Brief:
    """What a round is told besides its sample."""

    start: Policy
    """The policy to improve on."""
    published: Policy
    softness: float
    """Of the policy that is valued, in usual gaps between actions."""
    is_warm: bool
    """Whether the temperature must stay high enough to break loops."""
    kind: Kind
    """A log has the time for a thorough search. Steering has none, so only values change.
    Trimming is steering that also drops the features beyond `max_features`."""
    work: float
    """Of one search."""
    explores: bool
    longest: int
    """The steps of the longest episode."""
    added: Sequence[Term] = ()
    """Terms of the user's, which this round keeps whatever they earn."""


def run_round(store: Store, sample: Sample, settings: Settings, brief: Brief) -> None:
    """Write the next draft."""
    random = np.random.default_rng([store.run.seed, store.tick])
    searches = {"training": 1, "log": constants.SETTLING_ROUNDS}.get(brief.kind, 0)
    level = _remove_offset(store, sample, settings.discount, brief.longest)
    waves = Waves(sample, store.run.seed, [] if sample.is_level else sample.numbers)

    # 1. Value the next states under the policy so far, and fit the known terms to the targets.
    old = terms_of(store, brief.start)
    before = preferences_of(sample, old)
    iteration = Iteration(sample, waves, settings.discount, brief.longest, brief.softness, before)
    fit = iteration.run(_first_terms(store, sample, brief, old, bool(searches)))

    # 2. Search the residuals for better terms, while that pays.
    construction = Construction(store, settings.max_features, random, brief.kind == "log")
    fruitless = store.policy.parameters.get("fruitless_rounds", 0.0)
    rests = brief.kind == "training" and fruitless > 1 and fruitless % constants.DEEP_EVERY > 0
    fit = construction.settled(fit, brief.work, iteration.run, searches, rests)
    if brief.kind == "log":
        fit = iteration.run(best_of_restarts(store, construction, fit, brief.work).terms)
    elif searches and not rests and construction.spelled_out(fit):
        plain = plainest(construction, fit, brief.work)
        fit = fit if plain is fit else iteration.run(plain.terms)

    # 3. Put thresholds in place of slopes, and keep the rules that change a decision.
    suspected = suspicions(fit) if brief.explores and searches else {}
    values, imitated = _shortened(store, fit, brief, settings, old, suspected, random)
    preferences = preferences_of(sample, values)
    if brief.kind == "training":
        rules, live = set(rules_of(values)), {each.rule for each in store.policy.features.values()}
        store.set_parameter("fruitless_rounds", (any(rules) and rules <= live) * (fruitless + 1))

    # 4. The baseline takes what the rules leave, and the Q table what it trusts of the rest.
    levels = [Term(rule, ALL) for rule in rules_of([*fit.terms, *values])]
    taken = (fit.smooth + sample.levels)[sample.pair_states] - sample.at_pairs(preferences)
    design = Design(sample, rules_of(levels))
    waves = Waves(sample, store.run.seed, sample.numbers) if sample.is_level else waves
    rest = Fit(design, levels, waves, fit.row_targets + taken[sample.row_pairs])
    corrections, shares = np.zeros_like(preferences), fit.trust.shares
    corrections.ravel()[sample.pair_keys] = (shares > 0) * (
        rest.residuals - (1 - shares) * fit.residuals
    )
    if brief.explores:
        corrections += benefit_of_doubt(fit, preferences + corrections)

    # 5. Write it down, with how boldly it is to be played.
    baseline = baseline_of(rest, waves, level)
    arrivals = dict.fromkeys(rules_of(suspected), _SUSPECTED)
    arrivals |= construction.arrivals | imitated
    draft = Draft(values, baseline, corrections, arrivals, construction.departures)
    write_draft(store, fit, draft)
    warmth = brief.is_warm * (constants.WARMTH if brief.explores else constants.UNTESTED_WARMTH)
    age = max(store.tick - int(store.policy.parameters.get("changed_tick", 0)), 1)
    temperature, epsilon = boldness(
        fit, preferences + corrections, age, warmth, settings.exploration
    )
    store.set_parameter("temperature", temperature)
    store.set_parameter("epsilon", epsilon * brief.explores)


def _first_terms(
    store: Store, sample: Sample, brief: Brief, old: dict[Term, float], searches: bool
) -> list[Term]:
    """The terms of the last draft and of the published policy, and the first slopes."""
    overall = [Term((), action) for action in range(sample.actions)]
    # Without a search this is steering, which must not publish the rules of a draft that lost.
    known = [*overall, *old, *brief.added]
    for policy in (store.policy, brief.published) if searches else ():
        known += terms_of(store, policy)
    known += [Term(rule, ALL) for rule in store.policy.baseline.rules if rule]
    known += _shared(old, store.run.families) if searches else []
    known = [term for term in dict.fromkeys(known) if _is_allowed(term, store)]
    sloped = sample.slopes[: constants.MOST_SLOPES] if searches and not sample.is_level else []
    slopes = [Term(slope, action) for slope in sloped for _, action in overall[1:]]
    return [*known, *slopes]


def _shortened(
    store: Store,
    fit: Fit,
    brief: Brief,
    settings: Settings,
    old: dict[Term, float],
    suspected: dict[Term, float],
    random: np.random.Generator,
) -> tuple[dict[Term, float], dict[Rule, Evidence]]:
    """The terms that decide as the fit does, and the evidence for the rules that are new."""
    sample, is_log = fit.sample, brief.kind == "log"
    wanted = preferences_of(sample, fit.differences) + preferences_of(sample, suspected)
    temperature = 0.0 if is_log else brief.published.parameters.get("temperature", 0.0)
    imitation = Imitation(sample, wanted, temperature, random)
    terms = list(fit.differences | suspected)
    readable = [term for term in terms if not isinstance(term.rule, Slope)]
    if len(readable) < len(terms):
        earlier = [term for term in old if _is_allowed(term, store)]
        care = constants.THOROUGH if is_log else constants.QUICK
        # Each slope may need a threshold of its own.
        care = care._replace(terms=max(care.terms, (len(terms) - len(readable)) // care.passes))
        readable = imitation.grown(list(dict.fromkeys([*readable, *earlier])), store, care)
    pinned = [feature.rule for feature in store.policy.features.values() if feature.pinned]
    kept: Sequence[Line] = lines_of(readable) if brief.kind == "steering" else pinned
    most = max(settings.max_features - len(pinned) + 1, 0)
    error = (2 * sample.actions * fit.variance / sample.size) ** 0.5
    values = imitation.pruned(readable, kept, most, sample.is_level * constants.RULE_DOUBT * error)
    if sample.is_level and sample.actions == 2:
        values = _on_the_action_that_moves(sample, values)
    return values, imitation.arrivals


def _on_the_action_that_moves(sample: Sample, values: dict[Term, float]) -> dict[Term, float]:
    """A gain for one of two actions is a loss for the other. Name the one whose rewards differ."""
    named: dict[Term, float] = {}
    for term, value in values.items():
        rule, action = term
        if rule and isinstance(rule, tuple):
            inside = sample.state_weights * sample.column(rule)
            sides = inside, sample.state_weights - inside
            level = np.subtract(*(side @ sample.levels / (side.sum() or 1) for side in sides))
            other = level - sample.centres[action] * value
            if abs(other) > abs(other + value):
                term, value = Term(rule, 1 - action), -value
        named[term] = named.get(term, 0.0) + value
    return named


def _shared(terms: dict[Term, float], families: Families) -> list[Term]:
    """The families that several separate features agree on. Selection keeps the cheaper account."""
    votes = Counter(
        (family, value > 0)
        for (rule, action), value in terms.items()
        if isinstance(rule, tuple) and (family := families.family_of(rule, action))
    )
    return [Term(Tied.of(family, families), OWN) for (family, _), n in votes.items() if n > 1]


def _is_allowed(term: Term, store: Store) -> bool:
    return store.banned.isdisjoint(rules_of([term]))


def _remove_offset(store: Store, sample: Sample, discount: float, longest: int) -> float:
    """Where no action changes an episode's length, take the mean from every reward.

    Returns what that takes from a state's value. Where episodes end after several steps, that is
    only the average over the states, so there it is done only if the offset would hide the rest.
    """
    mean = float(sample.row_weights @ sample.rewards / sample.size)
    spread = (
        sample.scatter(sample.rewards, np.full(len(sample.weights), mean)) / sample.size
    ) ** 0.5
    is_exact = len(sample.continues) in (0, len(sample.rewards))
    is_large = abs(mean) * longest**0.5 > constants.LARGE_OFFSET * spread
    if not is_exact and (store.policy.parameters.get("lengths_vary") or not is_large):
        return 0.0
    sample.rewards -= mean
    kept = discount * sample.continuing
    return mean / (1 - kept) if kept < 1 - 1e-9 else mean * longest
