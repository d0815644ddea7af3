"""Write the stored objects of one release, with what they gave then, for later releases to open.

Run from the checkout, with that release installed: python -m tests.stored.write FILE.pickle.xz
"""

import lzma
import pickle
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skcalib
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import PlugInCostClassifier as PlugIn
from skcalib import SimplexBoostingClassifier as Boosting
from skcalib import SimplexEnsembleClassifier as Ensemble
from skcalib.data.hashing import row_hashes
from skcalib.datasets import make_gaussian_mixture

N_TRAIN, N_ROWS = 60, 100
C = np.array([[0.0, 1, 5], [4, 0, 1], [1, 8, 0]])
LIMIT = skcalib.Limit(action=1, at_most=0.8)
LATER_ROWS = [(2, 1)] * 50
METHODS = ("predict_costs", "predict_outcomes")


class Quartic(skcalib.Phi):
    def value(self, s):
        return np.maximum(1 + s, 0) ** 4

    def derivative(self, s):
        return 4 * np.maximum(1 + s, 0) ** 3


def stake(X):
    return 1 + np.abs(np.asarray(X)[:, 0]).clip(max=3)


def parity(X):
    """A feature that no built-in member can find."""
    return np.asarray(X)[:, :1] % 2


def cases():
    """Each model with its inputs and targets. Frames are dicts of lists, to outlive pandas."""
    # Imported by name, so that pickles do not refer to __main__.
    from tests.stored.write import Quartic, parity, price_and_region, stake

    data = make_gaussian_mixture(N_ROWS, cost_matrix=C, random_state=0)
    varying = make_gaussian_mixture(N_ROWS, per_example=True, random_state=0)
    X, y, rng = data.X, data.y, np.random.default_rng(0)
    names = np.array(["low", "mid", "high"])
    referral = {
        t: {str(a): float(c) for a, c in zip(names, row, strict=True)} | {"refer": 0.8}
        for t, row in zip(names.tolist(), C, strict=True)
    }
    frame = {
        "size": np.where(rng.random(N_ROWS) < 0.1, np.nan, X[:, 0]).tolist(),
        "price": [f"{1500 + 400 * value:.2f}" for value in X[:, 1]],
        "day": [
            str(np.datetime64("2020-01-01") + np.timedelta64(int(9 * value), "D"))
            for value in X[:, 0]
        ],
        "region": np.where(X[:, 0] > 0, "north", "south").tolist(),
    }
    counts = sparse.csr_matrix(rng.poisson(0.02 + 3 * np.eye(3, 320)[y]).astype(float))
    wide = sparse.hstack([counts, sparse.csr_matrix((N_ROWS, 700))], format="csr")
    codes = np.c_[rng.integers(10**6, size=N_ROWS), X[:, 0] > 0].astype(float)
    odd = codes[:, 0].astype(int) % 2
    # Each training row has a copy, and the new rows are half copies and half new.
    copies = np.r_[np.arange(N_TRAIN) % 30, np.arange(10, 50)]
    noise, coins = rng.normal(size=(50, 2)), rng.integers(2, size=50)
    table = {"cost_matrix": "precomputed", "max_cost": varying.max_cost}
    dear = np.c_[varying.costs, np.where(varying.X[:, 0] > 0, 1e4, 0.5)]
    scoring = {"cost": skcalib.make_cost_scorer(), "risk": skcalib.make_bound_scorer("risk")}
    prior = [0.5, 0.3, 0.2]
    grid = {"phi": ["squared", "logistic"]}
    other = make_gaussian_mixture(200, cost_matrix=C, random_state=1)
    own = [
        (name, make_pipeline(FunctionTransformer(parity), model))
        for name, model in [("odds", LogisticRegression()), ("costs", Ridge(0.01))]
    ]
    formula = {
        t: {a: stake if c == 4 else c for a, c in enumerate(C[t].tolist())} for t in range(3)
    }
    miss = skcalib.Limit(truth=0, action=1, at_most=0.7)
    chances = np.where(varying.X[:, :1] > 0, [0.5, 0.5, 0.0], 1 / 3)
    taken = (rng.random((N_ROWS, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    log = skcalib.LoggedCosts(taken, varying.costs[range(N_ROWS), taken], chances)
    by_region = skcalib.Limit(action="refer", at_most=0.8, within="region")
    with config_context(enable_metadata_routing=True):
        requesting = LLW(kernel="linear", warm_start=True).set_fit_request(sample_weight="w")
    return {
        "kernel": (LLW(cost_matrix=referral), X, names[y]),
        "linear": (LLW("hinge", kernel="linear"), X, y > 0),
        "metric": (LLW(learn_metric=True, n_components=20, **table), varying.X, varying.costs),
        "simplex": (skcalib.SimplexCodingClassifier(kernel="rbf", cost_matrix=C), X, y),
        "kernel_sparse": (LLW(), wide, y),
        "requesting": (requesting, X, y),
        "boosting": (Boosting(cost_matrix=referral, n_estimators=10), frame, names[y]),
        "boosting_both": (Boosting(cost_matrix=C, n_estimators=5, early_stopping=False), X, y),
        "boosting_table": (Boosting(n_estimators=10, **table), varying.X, varying.costs),
        "boosting_own_phi": (Boosting(Quartic(), init="constant", n_estimators=10), X, y),
        "boosting_capped": (
            Boosting(n_estimators=10, cost_matrix="precomputed", max_cost=2e4),
            varying.X,
            dear + 1,
        ),
        "ensemble": (Ensemble(cost_matrix=referral), frame, names[y]),
        "ensemble_table": (Ensemble(**table), varying.X, varying.costs),
        "ensemble_sparse": (Ensemble(), counts, y),
        "ensemble_own": (Ensemble(estimators=own), codes, odd),
        "ensemble_repeats": (Ensemble(), noise[copies], coins[copies]),
        "plug_in": (PlugIn(cost_matrix=C + np.c_[[1, 0, 2]]), X, y),
        "plug_in_table": (PlugIn(Ridge(), **table), varying.X, varying.costs),
        "plug_in_default_table": (PlugIn(**table), varying.X, varying.costs),
        "plug_in_kernel": (PlugIn(LLW(cost_matrix=C, class_prior=prior)), X, y),
        "plug_in_kernel_table": (PlugIn(LLW(**table)), varying.X, varying.costs),
        "plug_in_boosting": (PlugIn(Boosting(n_estimators=5, cost_matrix=C)), X, y),
        "plug_in_formula": (PlugIn(cost_matrix=formula, class_prior=prior, max_cost=8), X, y),
        "plug_in_frame": (
            PlugIn(make_pipeline(FunctionTransformer(price_and_region), Ridge())),
            frame,
            y,
        ),
        "plug_in_one_class": (PlugIn(cost_matrix=referral), X, ["low"] * N_ROWS),
        "certified": (skcalib.CertifiedClassifier(LLW(cost_matrix=C)), X, y),
        "challenger": (skcalib.Challenger(LLW(cost_matrix=C)), X, y),
        "constrained": (skcalib.ConstrainedClassifier(LLW(cost_matrix=C), LIMIT), X, y),
        "constrained_frozen": (
            skcalib.ConstrainedClassifier(
                FrozenEstimator(LLW(cost_matrix=C).fit(other.X, other.y)), miss, test_size=0.5
            ),
            X,
            y,
        ),
        "constrained_within": (
            skcalib.ConstrainedClassifier(
                Boosting(cost_matrix=referral, n_estimators=5), by_region, shuffle=False
            ),
            frame,
            names[y],
        ),
        "log_ensemble": (Ensemble(**table), varying.X, log),
        "log_linear": (LLW(kernel="linear", **table), varying.X, log),
        "log_plug_in": (PlugIn(**table), varying.X, log),
        "search": (GridSearchCV(LLW(cost_matrix=C), grid, scoring=scoring, refit="risk"), X, y),
    }


def price_and_region(frame):
    return np.c_[frame["price"].astype(float), frame["region"] == "north"]


def parts(X):
    """The training rows and the new rows."""
    X = pd.DataFrame(X) if isinstance(X, dict) else X
    return X[:N_TRAIN], X[N_TRAIN:]


def scores_of(model, X):
    scores = getattr(model, "decision_function", model.predict)(X)
    return scores if scores.dtype.kind in "bif" else np.searchsorted(model.classes_, scores)


def record(model, X, y):
    train, new = parts(X)
    model.fit(train, y[:N_TRAIN])
    limit = skcalib.Limit(action=model.classes_[0], at_most=0.9)
    certificate = skcalib.certify(model, new, y[N_TRAIN:], limits=limit, allow_overlap=True)
    return {
        "model": pickle.dumps(model),
        "certificate": pickle.dumps(certificate),
        "X": X,
        "y": y,
        "attributes": [name for name in vars(model) if name.endswith("_")],
        "scores": scores_of(model, new),
        "estimates": {name: getattr(model, name)(new) for name in METHODS if hasattr(model, name)},
        "decisions": model.predict(new),
        "score": model.score(new, y[N_TRAIN:]),
        "fields": certificate.to_dict(),
    }


def stored_again():
    """Models of format 1 that this release opened and stored."""
    old = pickle.loads(lzma.decompress((Path(__file__).parent / "format_1.pickle.xz").read_bytes()))
    return {
        f"{name}_from_format_1": case | {"model": pickle.dumps(pickle.loads(case["model"]))}
        for name, case in old["models"].items()
        if name in ("boosting", "ensemble", "plug_in")
    }


def others():
    """Stored objects that are no models, each with its fields or its score."""
    train, test = (make_gaussian_mixture(n, cost_matrix=C, random_state=n) for n in (400, 3000))
    model = LLW(cost_matrix=C, kernel="linear").fit(train.X[:30], train.y[:30])
    challenger = skcalib.Challenger(PlugIn(cost_matrix=C)).fit(train.X, train.y)
    rows = model, test.X, test.y
    review = {"limits": LIMIT, "within": test.X[:, 0] > 0, "scenarios": {"harsh": C**2}}
    report = skcalib.ValidationReport.from_estimator(*rows, **review)
    records = {
        "challenged": skcalib.certify(*rows, reference=challenger),
        "grouped": skcalib.certify(*rows, groups=np.arange(3000) // 3, limits=LIMIT),
        "on cells": skcalib.certify(*rows, cells=test.X[:, 0] > 0, reference=challenger),
        "reviewed": skcalib.certify(*rows, **review),
        "decomposition": skcalib.decompose_risk(*rows, reference=challenger),
    }
    scorers = {
        "savings": skcalib.make_cost_scorer(2 * C, metric="savings"),
        "bound": skcalib.make_bound_scorer("risk", confidence=0.9, limits=LIMIT),
    }
    return {
        "records": {name: (pickle.dumps(each), each.to_dict()) for name, each in records.items()},
        "report": (pickle.dumps(report), report.html),
        "scored": pickle.dumps(rows),
        "scorers": {name: (pickle.dumps(each), each(*rows)) for name, each in scorers.items()},
    }


def hashed_inputs():
    numbers = np.array([[0.0, 1.5, -2], [3, 1e-3, np.nan]])
    return [numbers, sparse.csr_matrix(np.eye(2, 5))]


def alarm_row(monitor):
    return [monitor.update(*row).alarm_row_ for row in LATER_ROWS][-1]


def write(path):
    monitor = skcalib.CostMonitor(1.0, cost_matrix=C).update([0, 1, 2] * 9, [0, 2, 2] * 9)
    stored = {
        "versions": {name: version(name) for name in ("scikit-learn", "scipy")},
        "monitor": pickle.dumps(monitor),
        "later": alarm_row(monitor),
        "models": {name: record(*case) for name, case in cases().items()} | stored_again(),
        "row_hashes": [row_hashes(X).tolist() for X in hashed_inputs()],
        **others(),
    }
    with lzma.open(path, "wb") as file:
        pickle.dump(stored, file)


if __name__ == "__main__":
    write(sys.argv[1])
