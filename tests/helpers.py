"""Data, estimators and losses that several test files share."""

import pickle
import pickletools
from functools import partial

import cvxpy as cp
import numpy as np
import pytest

import skcalib
from skcalib import (
    CostSensitiveLLWClassifier,
    Phi,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexCodingClassifier,
    SimplexEnsembleClassifier,
)
from skcalib.datasets import make_gaussian_mixture

SMOOTH = ["squared", "squared_hinge", "exponential", "logistic"]
PHIS = ["hinge", "absolute", *SMOOTH]
C = np.array([[0.0, 1, 5], [4, 0, 1], [1, 8, 0]])

CONVEX = {
    "kernel": CostSensitiveLLWClassifier,
    "linear": partial(CostSensitiveLLWClassifier, kernel="linear"),
    "nystroem": partial(SimplexCodingClassifier, n_components=25),
}
SUM_ZERO = CONVEX | {
    "boosting": partial(SimplexBoostingClassifier, n_estimators=30),
    "ensemble": SimplexEnsembleClassifier,
}
ALL = SUM_ZERO | {"plug_in": PlugInCostClassifier}


def blobs(n=90, seed=0, **options):
    data = make_gaussian_mixture(n, random_state=seed, **{"cost_matrix": C} | options)
    return data.X, data.y


def constant_feature(*counts, labels=None):
    y = np.repeat(range(len(counts)) if labels is None else labels, counts)
    return np.ones((len(y), 1)), y


def numbers(certificate):
    """The fields that pytest.approx can compare."""
    return {n: v for n, v in certificate.to_dict().items() if not isinstance(v, dict | list)}


class Formula(Phi):
    """A φ from plain functions."""

    def __init__(self, value, derivative):
        self.functions = value, derivative

    def value(self, s):
        return self.functions[0](s)

    def derivative(self, s):
        return self.functions[1](s)


class Cubic(Phi):
    """Offset by 5, to show that the infimum does not matter."""

    def value(self, s):
        return np.maximum(1 + s, 0) ** 3 + 5

    def derivative(self, s):
        return 3 * np.maximum(1 + s, 0) ** 2

    def expression(self, s):
        return cp.power(cp.pos(1 + s), 3) + 5


class Ramps(Phi):
    """A sum of ramps slope·(s − start)₊."""

    def __init__(self, *ramps):
        self.ramps = ramps

    def value(self, s):
        return sum(slope * np.maximum(s - start, 0) for start, slope in self.ramps)

    def derivative(self, s):
        return sum(slope * (s > start) * 1.0 for start, slope in self.ramps)

    def expression(self, s):
        return sum(slope * cp.pos(s - start) for start, slope in self.ramps)


def least_surrogate(phi, rho, on_top=None):
    """By cvxpy, the least Σρφ(t) over sum-zero t, perhaps with one action forced to the top."""
    t = cp.Variable(len(rho))
    constraints = [cp.sum(t) == 0] + ([] if on_top is None else [t <= t[on_top]])
    return cp.Problem(cp.Minimize(rho @ phi.expression(t)), constraints).solve(solver="CLARABEL")


def names_in(value):
    """The classes and functions that a pickle of the value names."""
    opcodes = pickletools.genops(pickle.dumps(value, protocol=3))
    return {name.replace(" ", ".") for opcode, name, _ in opcodes if opcode.name == "GLOBAL"}


def foreign_names(value, *passed_in):
    """Those that are neither public, nor Python's or numpy's, nor in what the user passed in."""
    own = {f"skcalib.{name}" for name in [*skcalib.__all__, "utils.formats.new_instance"]}
    theirs = {name for name in names_in(passed_in) if not name.startswith("skcalib")}
    # A fitted search also holds its splitter.
    is_searched = any(name.endswith("SearchCV") for name in theirs)
    return {
        name
        for name in names_in(value) - own - theirs
        if not name.startswith(("builtins.", "numpy.", *["sklearn.model_selection"] * is_searched))
    }


def after_a_sampler(*steps):
    """An imbalanced-learn Pipeline that undersamples before its last step."""
    imblearn = pytest.importorskip("imblearn")
    sampler = imblearn.under_sampling.RandomUnderSampler(random_state=0)
    return imblearn.pipeline.make_pipeline(*steps[:-1], sampler, steps[-1])
