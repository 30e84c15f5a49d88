"""The regression against textbook formulas, worked out on the rows themselves."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from fcqldb.model.regression import LEAST_PRIOR, Regression

ROWS = 300
GROUPS = ["constant", *["strong"] * 5, *["weak"] * 10, *["idle"] * 10]


def problem(seed, features=()):
    """Centred columns in three groups, then some features, and standardised targets."""
    random = np.random.default_rng(seed)
    columns = random.normal(size=(ROWS, len(GROUPS) - 1 + len(features)))
    columns -= columns.mean(axis=0)
    weights = [*random.normal(0, 1, 5), *random.normal(0, 0.2, 10), *np.zeros(10), *features]
    targets = columns @ weights + random.normal(size=ROWS)
    targets = (targets - targets.mean()) / targets.std()
    design = np.column_stack([np.ones(ROWS), columns])
    regression = Regression(design.T @ design, design.T @ targets, targets @ targets, ROWS, GROUPS)
    return design, targets, regression


def log_likelihood(design, targets, variances, noise):
    covariance = (design * variances) @ design.T + noise * np.eye(ROWS)
    return multivariate_normal.logpdf(targets, cov=covariance)


@pytest.mark.parametrize("seed", range(3))
def test_the_shrinkages_maximise_the_marginal_likelihood(seed):
    design, targets, regression = problem(seed)
    regression.settle(50)

    def loss(logs):
        *priors, noise = np.exp(logs)
        variances = np.repeat(np.divide(priors, [5, 10, 10]), [5, 10, 10])
        return -log_likelihood(design[:, 1:], targets, variances, noise)

    priors = regression.priors
    found = np.log([priors["strong"], priors["weak"], priors["idle"], regression.variance])
    best = minimize(loss, found, bounds=[(np.log(LEAST_PRIOR), 5)] * 4, options={"maxiter": 4})
    assert loss(found) == pytest.approx(best.fun, abs=0.05)
    assert priors["strong"] > priors["weak"] > priors["idle"]


def test_the_weights_and_their_errors_are_those_of_ridge_regression():
    design, targets, regression = problem(0)
    regression.settle(3)
    inverse = np.linalg.inv(design.T @ design + np.diag(regression.ridges()))
    assert regression.solution == pytest.approx(inverse @ design.T @ targets, abs=1e-4)
    errors = np.sqrt(regression.variance * inverse.diagonal())
    assert regression.errors == pytest.approx(errors, rel=1e-4)


def test_the_evidence_for_a_group_is_the_ratio_of_two_marginal_likelihoods():
    design, targets, regression = problem(1)
    regression.settle(3)
    is_weak, noise = np.array(GROUPS) == "weak", regression.variance
    variances = noise / regression.ridges()
    with_it = log_likelihood(design, targets, variances, noise)
    without = log_likelihood(design, targets, variances * ~is_weak, noise)
    assert regression.evidence(is_weak)[0] == pytest.approx(with_it - without, abs=0.01)


@pytest.mark.parametrize(("most", "chosen"), [(10, {1, 3}), (1, {3}), (0, set())])
def test_features_must_pay_their_cost_and_the_weakest_go_at_the_limit(most, chosen):
    _, _, regression = problem(2, features=[0, 0.5, 0.03, 1, 0])
    regression.start(1.0, {}, features=1)
    regression.settle(3)
    added = regression.select(np.full(5, 6.0), np.ones(5), np.ones(5, int), most)
    assert set(regression.chosen) == set(added) == chosen
