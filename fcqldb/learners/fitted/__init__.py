"""FCQL for delayed rewards: Q is the sum of the matching features' values, fitted in rounds."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from fcqldb.learners import base
from fcqldb.learners.fitted.construction import Construction
from fcqldb.learners.fitted.design import INTERCEPT, Term
from fcqldb.learners.fitted.knobs import K
from fcqldb.learners.fitted.publishing import publish_features, publish_values
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.values import Fit, Iteration
from fcqldb.learners.given import RuleTexts, give_features
from fcqldb.learners.history import History, history_attributes
from fcqldb.rules.conditions import State
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.writer import Evidence, Store

_THREADS = ThreadpoolController()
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
        last = self.sampled_tick
        self._next_round = last + min(max(ceil(last * (K.growth - 1)), K.first), K.gap)

    def begin(self) -> None:
        self.store.adopt((), "given", Evidence())
        give_features(self, self.settings.features)

    def learn(self, step: base.Step) -> None:
        if self.store.tick >= self._next_round:
            work = K.work + K.workstep * (self.store.tick - self.sampled_tick)
            self._take_new_steps()
            self._round([work], hopeful=True)

    def settle(self) -> None:
        """Take in every logged step, and run rounds until the features stop changing."""
        self._take_new_steps()
        self._round([_SETTLING_WORK] * _SETTLING_ROUNDS)

    def added(self, feature: Feature) -> None:
        super().added(feature)
        self.store.flush()
        terms = [(feature.feature_id, action) for action in range(len(feature.values))]
        self.store.database.insert("fitted_term", terms)

    def steered(self) -> None:
        self._round([])

    def _take_new_steps(self) -> None:
        store, size = self.store, self.settings.sample_size
        store.flush()
        for first in range(self.sampled_tick + 1, store.tick + 1, 100_000):
            store.database.rows("fitted/add_to_sample", first=first, last=first + 99_999, size=size)
        store.set_parameter("sampled_tick", float(store.tick))
        self._schedule()

    def _round(self, efforts: Sequence[float], hopeful: bool = False) -> None:
        """Refit, construct with each effort in turn until two change nothing, and publish."""
        store, database = self.store, self.store.database
        store.flush()
        rows = database.rows("fitted/read_sample")
        if not rows:
            return
        sample = Sample(store, rows, self._states)
        ((longest,),) = database.rows("fitted/read_longest_episode")
        # One thread is as quick at this size, and adds in the same order on every machine.
        with _THREADS.limit(limits=1):
            iteration = Iteration(sample, self.settings.discount, longest, hopeful)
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
            if hopeful and sample.is_small_world:
                untried = sample.available & sample.familiar
                untried.ravel()[sample.pair_keys] = False
                q = iteration.q_values
                best = q.max(axis=0, where=sample.available, initial=-np.inf) - 1e-4 * np.abs(q).max()
                if K.lift:
                    fit.corrections += np.where(untried, np.maximum(best - q, 0), 0)
                store.set_parameter("epsilon", min(K.epsmax, K.epsc * float(untried.sum() / len(sample.pair_keys)) ** .5))
            else:
                store.set_parameter("epsilon", 0.0)
            publish_values(store, fit)
            self._set_exploration(fit)

    def _terms(self) -> list[Term]:
        features = self.policy.features
        stored = self.store.database.rows("fitted/read_terms")
        terms = (Term(features[key].rule, action) for key, action in stored if key in features)
        return list(dict.fromkeys([INTERCEPT, *terms]))

    def _set_exploration(self, fit: Fit) -> None:
        sample = fit.design.sample
        temperature = K.temp * max(fit.variance**0.5, 1e-3 * np.abs(fit.targets).max())
        temperature *= max((1 + self.store.tick / K.annealn) ** -K.anneal, K.annealmin)
        if sample.is_small_world:
            tries = sample.pair_steps.mean()
            temperature += K.boost * fit.table.noise**0.5 / (1 + tries / K.tries)
        temperature *= self.settings.exploration
        self.store.set_parameter("temperature", float(f"{temperature:.6g}"))
        if K.dbg: print(self.store.tick, round(sample.rare, 2), len(fit.design.rules), len(fit.terms), round(temperature, 3), self.policy.parameters['epsilon'], len(sample.pair_keys), round(fit.table.noise**.5,3), round(fit.table.misfit**.5,3))
