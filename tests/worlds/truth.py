"""Simulations in which the risk, the excess cost and the regret of a model are known."""

from typing import Any, NamedTuple

import numpy as np

from skcalib import CostSensitiveLLWClassifier, certify
from skcalib.datasets import make_gaussian_mixture
from skcalib.theory.margin import margin_factor, surrogate


class Setting(NamedTuple):
    phi: Any
    n_classes: int
    costs: str  # "zero-one", "skewed" or "per-example"
    n_held_out: int
    model: str  # "good", or "bad": linear, from 25 rows


class Truth(NamedTuple):
    risk: float
    excess: float
    regret: float
    inequalities_hold: bool


class Outcome(NamedTuple):
    coverage: dict[str, float]
    inequalities_hold: bool


class Oracle(NamedTuple):
    """A reference whose regret is 0."""

    predict_costs: Any


def draw(setting: Setting, n: int, seed: int):
    k = setting.n_classes
    matrix = 1 - np.eye(k)
    if setting.costs != "zero-one":
        matrix[-1] *= 20
    priors = np.r_[np.ones(k - 1), 0.2] if setting.costs == "skewed" else None
    return make_gaussian_mixture(
        n,
        n_classes=k,
        separation=1 + k / 4,
        priors=priors,
        cost_matrix=matrix,
        per_example=setting.costs == "per-example",
        random_state=seed,
    )


def fit(setting: Setting, n_train: int = 2000, n_components: Any = 60):
    good = setting.model == "good"
    train = draw(setting, n_train if good else 25, 0)
    matrix = train.cost_matrix
    # Labelled, because a small sample may lack a class.
    labelled = (
        "precomputed" if matrix is None else {i: dict(enumerate(r)) for i, r in enumerate(matrix)}
    )
    model = CostSensitiveLLWClassifier(
        setting.phi,
        cost_matrix=labelled,
        kernel="exponential" if good else "linear",
        n_components=n_components,
        max_cost=train.max_cost,
    )
    return model.fit(train.X, target(train)), train


def target(data):
    return data.costs if data.cost_matrix is None else data.y


def truth_of(model, population) -> Truth:
    """Population values, from the true conditional costs of a large sample of inputs."""
    rho, bound = population.conditional_costs, model.calibration_bound_
    scores = model.sum_zero_scores(population.X)
    paid = rho[np.arange(len(rho)), scores.argmax(axis=1)]
    excess = paid - rho.min(axis=1)
    regret = np.maximum(surrogate(bound.loss, scores, rho) - bound.loss.least_risk(rho), 0)
    runner_up, top = np.sort(scores, axis=1)[:, -2:].T
    holds = excess.mean() <= bound(regret.mean()) and all(
        (
            excess
            <= weight * regret + paid * margin_factor(bound.loss, top, runner_up, weight) + 1e-9
        ).all()
        for weight in (0.3, 3, 30)
    )
    return Truth(paid.mean(), excess.mean(), regret.mean(), bool(holds))


def simulate(
    setting: Setting, repeats: int, confidence: float = 0.95, population: int = 400_000
) -> Outcome:
    """How often each bound covers the truth, over fresh held-out samples."""
    model, _ = fit(setting)
    truth = truth_of(model, draw(setting, population, 1))
    covered: dict[str, list[bool]] = {}
    for repeat in range(repeats):
        data = draw(setting, setting.n_held_out, 2 + repeat)
        sources = {
            "none": {},
            "surrogate_regret": {"surrogate_regret": truth.regret},
            "conditional_costs": {"conditional_costs": data.conditional_costs},
            "reference_regret": {
                "reference": Oracle(data.conditional_costs_of),
                "reference_regret": 0,
            },
        }
        for source, options in sources.items():
            cert = certify(model, data.X, target(data), confidence=confidence, **options)
            covered.setdefault(f"excess ({source})", []).append(cert.excess_bound >= truth.excess)
            covered.setdefault(f"calibration ({source})", []).append(
                cert.calibration_bound >= truth.excess
            )
        covered.setdefault("risk", []).append(cert.risk_bound >= truth.risk)
    return Outcome(
        {name: float(np.mean(hits)) for name, hits in covered.items()}, truth.inequalities_hold
    )
