"""Write the stored objects of one release, with what they gave then, for later releases to open.

Run with that release installed: python tests/stored/write.py tests/stored/format_N.pickle.xz
"""

import lzma
import pickle
import sys

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import skcalib
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import SimplexBoostingClassifier as Boosting
from skcalib import SimplexEnsembleClassifier as Ensemble
from skcalib.data.hashing import row_hashes
from skcalib.datasets import make_gaussian_mixture

N_TRAIN, N_ROWS = 60, 100
C = np.array([[0.0, 1, 5], [4, 0, 1], [1, 8, 0]])
LIMIT = skcalib.Limit(action=1, at_most=0.8)
LATER_ROWS = [2] * 50, [1] * 50


def cases():
    """Each model with its inputs and targets. Frames are dicts of lists, to outlive pandas."""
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
        "day": [str(np.datetime64("2020-01-01") + int(9 * value)) for value in X[:, 0]],
        "region": np.where(X[:, 0] > 0, "north", "south").tolist(),
    }
    counts = sparse.csr_matrix(rng.poisson(0.02 + 3 * np.eye(3, 320)[y]).astype(float))
    table = {"cost_matrix": "precomputed", "max_cost": varying.max_cost}
    scoring = {"cost": skcalib.make_cost_scorer(), "risk": skcalib.make_bound_scorer("risk")}
    prior = [0.5, 0.3, 0.2]
    grid = {"phi": ["squared", "logistic"]}
    return {
        "kernel": (LLW(cost_matrix=referral), X, names[y]),
        "linear": (LLW("hinge", kernel="linear"), X, y > 0),
        "metric": (LLW(learn_metric=True, n_components=20, **table), varying.X, varying.costs),
        "simplex": (skcalib.SimplexCodingClassifier(kernel="rbf", cost_matrix=C), X, y),
        "boosting": (Boosting(cost_matrix=referral, n_estimators=10), frame, names[y]),
        "boosting_both": (Boosting(cost_matrix=C, n_estimators=5, early_stopping=False), X, y),
        "boosting_table": (Boosting(n_estimators=10, **table), varying.X, varying.costs),
        "ensemble": (Ensemble(cost_matrix=referral), frame, names[y]),
        "ensemble_table": (Ensemble(**table), varying.X, varying.costs),
        "ensemble_sparse": (Ensemble(), counts, y),
        "plug_in": (skcalib.PlugInCostClassifier(cost_matrix=C + np.c_[[1, 0, 2]]), X, y),
        "plug_in_table": (skcalib.PlugInCostClassifier(Ridge(), **table), varying.X, varying.costs),
        "certified": (skcalib.CertifiedClassifier(LLW(cost_matrix=C)), X, y),
        "challenger": (skcalib.Challenger(LLW(cost_matrix=C)), X, y),
        "plug_in_kernel": (
            skcalib.PlugInCostClassifier(LLW(cost_matrix=C, class_prior=prior)),
            X,
            y,
        ),
        "ensemble_own": (Ensemble(cost_matrix=C, estimators=[("ridge", Ridge())]), X, y),
        "constrained": (skcalib.ConstrainedClassifier(LLW(cost_matrix=C), LIMIT), X, y),
        "search": (GridSearchCV(LLW(cost_matrix=C), grid, scoring=scoring, refit="risk"), X, y),
    }


def parts(X):
    """The training rows and the new rows."""
    X = pd.DataFrame(X) if isinstance(X, dict) else X
    return X[:N_TRAIN], X[N_TRAIN:]


def scores_of(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def record(model, X, y):
    train, new = parts(X)
    model.fit(train, y[:N_TRAIN])
    certificate = skcalib.certify(
        model, new, y[N_TRAIN:], limits=skcalib.Limit(action=model.classes_[0], at_most=0.9)
    )
    return {
        "model": pickle.dumps(model),
        "certificate": pickle.dumps(certificate),
        "X": X,
        "y": y,
        "attributes": [name for name in vars(model) if name.endswith("_")],
        "scores": scores_of(model, new),
        "decisions": model.predict(new),
        "score": model.score(new, y[N_TRAIN:]),
        "fields": certificate.to_dict(),
    }


def hashed_inputs():
    numbers = np.array([[0.0, 1.5, -2], [3, 1e-3, np.nan]])
    frame = pd.DataFrame({"text": ["a", "b"], "whole": [1, 2], "real": [0.5, 2.5]})
    return [numbers, sparse.csr_matrix(np.eye(2, 5)), frame, ["some text", "more"]]


def write(path):
    monitor = skcalib.CostMonitor(1.0, cost_matrix=C).update([0, 1, 2] * 9, [0, 2, 2] * 9)
    stored = {
        "monitor": pickle.dumps(monitor),
        "later": monitor.update(*LATER_ROWS).alarm_row_,
        "models": {name: record(*case) for name, case in cases().items()},
        "row_hashes": [row_hashes(X).tolist() for X in hashed_inputs()],
    }
    with lzma.open(path, "wb") as file:
        pickle.dump(stored, file)


if __name__ == "__main__":
    write(sys.argv[1])
