"""FCQL for delayed rewards: Q is the sum of the matching features' values, fitted in rounds."""

from collections.abc import Sequence
from math import ceil

from pydantic import Field
from threadpoolctl import ThreadpoolController

from fcqldb.learners import base
from fcqldb.learners.fitted.construction import Construction
from fcqldb.learners.fitted.design import INTERCEPT, Term
from fcqldb.learners.fitted.exploration import epsilon, offer_untried_actions, temperature
from fcqldb.learners.fitted.publishing import publish_features, publish_values
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.values import Iteration
from fcqldb.learners.given import RuleTexts, give_features
from fcqldb.learners.history import History, history_attributes
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State
from fcqldb.store.writer import Evidence, Store

_THREADS = ThreadpoolController()
_GROWTH = 0.25
"""A round comes when the log has grown by this share, within the two gaps, in steps."""
_MAPPING_GROWTH = 0.06
"""The same for a mere refit, while uniform actions are mixed in."""
_LEAST_GAP = 50
_GREATEST_GAP = 25_000
_WORK = 60_000
"""The rows that a round's search may read, with more for each new step."""
_WORK_PER_STEP = 10
_SETTLING_ROUNDS = 12
_SETTLING_WORK = 400_000


class Settings(base.Settings):
    """Only `discount` describes the task. The others trade readability or time for detail."""

    discount: float = Field(0.9, ge=0, le=1)
    history: int = Field(0, ge=0)
    """How many past actions and observations are further attributes."""
    max_features: int = Field(60, ge=0, le=500)
    sample_size: int = Field(20_000, ge=100, le=1_000_000)
    """The most distinct transitions that a round is fitted on."""
    exploration: float = Field(1.0, gt=0)
    """Multiplies the temperature, which follows the scale of the values."""
    features: RuleTexts = ()
    """Features to start with. They are never removed."""


class Fitted(base.Learner):
    """Between rounds it only acts. A round samples, iterates, constructs and publishes."""

    Settings = Settings
    combine = "sum"
    table_tier = 1
    reads_continuous = True

    def __init__(self, settings: base.Settings, store: Store) -> None:
        super().__init__(settings, store)
        store.database.rows("construction/create_gain_ratios")
        store.database.rows("fitted/create_workspace")
        self._states: dict[int, State] = {}
        self._schedule()

    @classmethod
    def remembered(cls, settings: base.Settings, observed: Sequence[Attribute]) -> list[Attribute]:
        assert isinstance(settings, Settings)
        return history_attributes(settings.history, observed)

    @classmethod
    def memory(cls, settings: base.Settings, policy: Policy) -> History | None:
        return History(policy) if len(policy.attributes) > policy.observed else None

    @property
    def sampled_tick(self) -> int:
        """The last step that a round has seen. The log before it is no longer read."""
        return int(self.policy.parameters.get("sampled_tick", 0))

    def first_needed_tick(self) -> int:
        return self.sampled_tick + 1

    def _schedule(self) -> None:
        """Set the next round that constructs, and the next that may only refit."""
        parameters = self.policy.parameters
        self._next_construction = _after(parameters.get("constructed_tick", 0), _GROWTH)
        self._next_round = self._next_construction
        if parameters.get("epsilon"):
            self._next_round = min(self._next_round, _after(self.sampled_tick, _MAPPING_GROWTH))

    def begin(self) -> None:
        self.store.adopt((), "given", Evidence())
        give_features(self, self.settings.features)

    def learn(self, step: base.Step) -> None:
        if self.store.tick >= self._next_round:
            steps = self.store.tick - self.policy.parameters.get("constructed_tick", 0)
            constructs = self.store.tick >= self._next_construction
            self._take_new_steps(exploring=True)
            self._round([_WORK + _WORK_PER_STEP * steps] if constructs else [])

    def settle(self) -> None:
        """Take in every logged step, and run rounds until the features stop changing."""
        self._take_new_steps(exploring=False)
        self._round([_SETTLING_WORK] * _SETTLING_ROUNDS)

    def added(self, feature: Feature) -> None:
        super().added(feature)
        self.store.flush()
        terms = [(feature.feature_id, action) for action in range(len(feature.values))]
        self.store.database.insert("fitted_term", terms)
        self.store.database.rows("fitted/record_terms", tick=self.store.now)

    def steered(self) -> None:
        self._round([])

    def rebuild(self) -> None:
        database = self.store.database
        for taken in database.rows("fitted/list_samplings"):
            self._sample(taken.first, taken.last)
        database.rows("fitted/restore_terms")

    def _sample(self, first: int, last: int) -> None:
        for start in range(first, last + 1, 100_000):
            span = {"first": start, "last": min(start + 99_999, last)}
            self.store.database.rows("fitted/add_to_sample", **span, size=self.settings.sample_size)

    def _take_new_steps(self, exploring: bool) -> None:
        store = self.store
        store.flush()
        self._sample(self.sampled_tick + 1, store.tick)
        store.set_parameter("sampled_tick", float(store.tick))
        store.set_parameter("exploring", float(exploring))

    def _round(self, efforts: Sequence[float]) -> None:
        """Refit, construct with each effort in turn until two change nothing, and publish."""
        store, database = self.store, self.store.database
        store.flush()
        rows = database.rows("fitted/read_sample")
        if not rows:
            return
        exploring = bool(self.policy.parameters.get("exploring"))
        sample = Sample(store, rows, self._states)
        ((longest,),) = database.rows("fitted/read_longest_episode")
        # One thread is as quick at this size, and its sums do not depend on the number of cores.
        with _THREADS.limit(limits=1):
            iteration = Iteration(sample, self.settings.discount, longest, exploring)
            construction = Construction(store, iteration, self.settings.max_features, store.tick)
            fit = iteration.run(self._terms())
            idle = 0
            for work in efforts:
                before, fit = fit.terms, construction.improve(fit, work)
                idle = idle + 1 if set(fit.terms) == set(before) else 0
                if idle == 2:
                    break
            if efforts:
                publish_features(store, fit, construction.arrivals, construction.departures)
                store.set_parameter("constructed_tick", float(store.tick))
            if exploring:
                offer_untried_actions(fit)
            publish_values(store, fit)
        database.rows("fitted/record_terms", tick=store.now)
        scaled = self.settings.exploration * temperature(fit, store.tick)
        store.set_parameter("temperature", float(f"{scaled:.6g}"))
        store.set_parameter("epsilon", round(epsilon(fit), 6) if exploring else 0.0)
        self._schedule()

    def _terms(self) -> list[Term]:
        features = self.policy.features
        stored = self.store.database.rows("fitted/read_terms")
        terms = (Term(features[key].rule, action) for key, action in stored if key in features)
        return list(dict.fromkeys([INTERCEPT, *terms]))


def _after(tick: float, growth: float) -> float:
    return tick + min(max(ceil(tick * growth), _LEAST_GAP), _GREATEST_GAP)
