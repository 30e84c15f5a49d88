"""How boldly to act until the next round. Everything here is in units of the fit's own errors."""

import numpy as np

from fcqldb.learners.fitted.values import Fit

_BASE = 0.33
"""The temperature, as a share of the standard deviation of the residuals."""
_GREATEST_EPSILON = 0.8
_BENEFIT_OF_DOUBT = 2.0
"""How many standard deviations an untried action may be raised, where outcomes vary."""
_LEAST = 0.4
_TRIES_TO_HALVE = 150
_JUST_BELOW = 1e-4


def temperature(fit: Fit, tick: int) -> float:
    """In a small world it falls with experience, as the table averages the noise away."""
    sample, table = fit.design.sample, fit.table
    from_errors = _BASE * fit.variance**0.5
    if sample.is_small_world:
        tries = sample.pair_steps.mean()
        share = max(1 / (1 + (tries / _TRIES_TO_HALVE) ** 2), tries**-0.5)
        from_errors = _BASE * table.misfit**0.5 + share * table.noise**0.5
    # A perfect fit of a few steps says nothing of the places that they never reached.
    least = _LEAST * np.abs(fit.targets).max() / min(tick, 1e6) ** 0.5
    return float(max(from_errors, least))


def epsilon(fit: Fit) -> float:
    """The chance of a uniform action: high while there is something known to find out, else 0."""
    if _has_blind_spot(fit):
        return _GREATEST_EPSILON
    if not _is_mappable(fit):
        return 0.0
    return min(2 * _untried_share(fit) ** 0.5, _GREATEST_EPSILON)


def _has_blind_spot(fit: Fit) -> bool:
    """Whether, in a one-step task, the worst outcome is chosen over an impossibly worse one.

    Features can add up to such a value where no step has tested them, and none ever would.
    """
    sample = fit.design.sample
    if len(sample.continues):
        return False
    worst, spread = sample.rewards.min(), np.ptp(sample.rewards)
    values = fit.f_values.T @ fit.design.by_state
    is_hopeless = values.max(axis=0) < worst + 0.05 * spread
    return bool(spread and (is_hopeless & (values.min(axis=0) < worst - 0.25 * spread)).any())


def _untried_share(fit: Fit) -> float:
    return float(fit.design.sample.untried.sum() / len(fit.targets))


def _is_mappable(fit: Fit) -> bool:
    """Whether actions lead on through few states, so surely that one try of each tells all."""
    sample, table = fit.design.sample, fit.table
    is_sure = table.noise <= 0.1 * table.misfit + fit.least_variance
    return sample.is_small_world and len(sample.continues) > 0 and is_sure


def offer_untried_actions(fit: Fit) -> None:
    """In a small world, correct the values that no step speaks for.

    An untried action is raised toward the best one but stays below it, so it is drawn and yet
    leaves the greedy policy alone. One that was always masked is put below all that were not.
    """
    sample = fit.design.sample
    if not sample.is_small_world:
        return
    values = fit.f_values.T @ fit.design.by_state + fit.corrections
    margin = _JUST_BELOW * np.abs(values).max()
    best = values.max(axis=0, where=sample.available, initial=-np.inf) - margin
    doubt = np.inf if _is_mappable(fit) else _BENEFIT_OF_DOUBT * fit.variance**0.5
    raised = np.clip(best - values, 0, doubt)
    fit.corrections[sample.untried] = raised[sample.untried]
    masked = sample.available.any(axis=0) & ~sample.available
    worst = values.min(axis=0, where=sample.available, initial=np.inf) - margin
    fit.corrections[masked] = np.minimum(worst - values, 0)[masked]
