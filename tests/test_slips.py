"""The same slips at every public entry point: each changes nothing, or is refused by name."""

from functools import cache, partial
from inspect import signature

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from matplotlib import pyplot
from numpy.testing import assert_allclose

import skcalib
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import Limit, PlugInCostClassifier
from tests.helpers import C, blobs

pytestmark = [
    pytest.mark.usefixtures("routing"),
    pytest.mark.filterwarnings("ignore:The action"),
]
N = 120
NAMES = np.array(["high", "low", "mid"])
OTHER_ORDER = ["low", "mid", "high"]
RNG = np.random.default_rng(0)


def labelled(seed):
    X, codes = blobs(N, seed)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(NAMES[codes]), codes


(X, Y, CODES), TRAIN = labelled(0), labelled(1)[:2]
MATRIX = pd.DataFrame(C, NAMES, NAMES)
TABLE = pd.DataFrame(C[CODES], columns=NAMES)
PRIOR = pd.Series([0.2, 0.3, 0.5], NAMES)
MASK = pd.DataFrame(np.c_[RNG.random((N, 2)) < 0.7, np.ones(N, bool)], columns=NAMES)
MODEL = PlugInCostClassifier(cost_matrix=MATRIX).fit(*TRAIN)
CONVEX = LLW(kernel="linear", alpha=0.01, cost_matrix=MATRIX).fit(*TRAIN)
DECIDED, RIVAL = pd.Series(MODEL.predict(X)), pd.Series(NAMES[RNG.integers(3, size=N)])
WEIGHTS, GROUPS = pd.Series(RNG.uniform(0.5, 1, N)), pd.Series(np.arange(N) // 2)
LIMIT = Limit(truth="high", action="low", at_most=0.9)


def figures(certificate):
    bounds = [check.bound for check in certificate.limits]
    return [certificate.risk, certificate.risk_bound, certificate.saving_bound, *bounds]


def with_ranges(given):
    """What a certificate must be told about per-example costs and weights."""
    return given | {"max_cost": 8.0, "max_weight": 1.0 if "sample_weight" in given else None}


def fitting(make, wrap=None):
    """Fit an estimator, perhaps inside a wrapper, and decide."""

    def call(y, available=None, **given):
        rows = {n: given.pop(n) for n in ("costs", "sample_weight", "groups") if n in given}
        outer = {n: given.pop(n) for n in ("baseline", "limits") if n in given}
        model = make(**given)
        if wrap is not None:
            model = wrap(model, **outer)
            if "sample_weight" in rows and "max_weight" in model.get_params():
                model.set_params(max_weight=1.0)
        decisions = model.fit(X, y, **rows).predict(X, available=available)
        certified = figures(model.certificate_) if hasattr(model, "certificate_") else []
        return [*np.searchsorted(NAMES, decisions), *certified]

    return call


def scoring(make):
    def call(y, **given):
        rows = {n: given.pop(n) for n in ("costs", "sample_weight", "groups") if n in given}
        return make(**given)(MODEL, X, y, **rows)

    return call


def monitoring(y, decisions, cost_matrix=None, **rows):
    monitor = skcalib.CostMonitor(0.5, cost_matrix=cost_matrix).update(y, decisions, **rows)
    return monitor.mean_cost_, monitor.evidence_


CHANCES = pd.DataFrame(MODEL.predict_outcomes(X), columns=NAMES)


def deciding(**given):
    return np.searchsorted(NAMES, skcalib.decide(CHANCES, **given))


def logging(decisions, available=None):
    taken = decisions if available is None else Y.map(lambda _: "mid")
    log = skcalib.LoggedCosts(taken, WEIGHTS, np.ones(N), available=available, actions=NAMES)
    return np.c_[log.chances, log.available]


COSTS = "y cost_matrix costs class_prior sample_weight"
FIT, CERTIFY = f"{COSTS} available", f"{COSTS} groups baseline limits"
PLUG_IN = partial(PlugInCostClassifier, max_cost=8.0)
#: Each entry point as a function of the inputs named beside it, which returns numbers.
ENTRIES = {
    "CostSensitiveLLWClassifier": (fitting(partial(LLW, kernel="linear", alpha=0.01)), FIT),
    "SimplexCodingClassifier": (
        fitting(partial(skcalib.SimplexCodingClassifier, kernel="rbf", alpha=0.01)),
        FIT,
    ),
    "SimplexBoostingClassifier": (
        fitting(partial(skcalib.SimplexBoostingClassifier, n_estimators=3)),
        FIT,
    ),
    "SimplexEnsembleClassifier": (fitting(skcalib.SimplexEnsembleClassifier), FIT),
    "PlugInCostClassifier": (fitting(PLUG_IN), f"{FIT} groups"),
    "CertifiedClassifier": (fitting(PLUG_IN, skcalib.CertifiedClassifier), f"{CERTIFY} available"),
    "ConstrainedClassifier": (
        fitting(PLUG_IN, partial(skcalib.ConstrainedClassifier, limits=LIMIT, test_size=0.5)),
        f"{CERTIFY} available",
    ),
    "Challenger": (
        fitting(partial(LLW, alpha=0.01), partial(skcalib.Challenger, shrink=2)),
        f"{FIT} groups",
    ),
    "score": (lambda y, **given: MODEL.score(X, y, **given), "y sample_weight"),
    "decide": (deciding, "cost_matrix available"),
    "explore": (
        lambda **given: skcalib.explore(CHANCES, gamma=1, **given)[1],
        "cost_matrix available",
    ),
    "LoggedCosts": (logging, "decisions available"),
    "expected_cost": (
        lambda y, decisions, **given: skcalib.expected_cost(y, decisions, **given),
        f"{COSTS} decisions",
    ),
    "savings_score": (
        lambda y, decisions, **given: skcalib.savings_score(y, decisions, **given),
        f"{COSTS} decisions",
    ),
    "make_cost_scorer": (scoring(skcalib.make_cost_scorer), COSTS),
    "make_bound_scorer": (scoring(partial(skcalib.make_bound_scorer, "risk")), f"{COSTS} groups"),
    "certify": (lambda **given: figures(skcalib.certify(MODEL, X, **with_ranges(given))), CERTIFY),
    "certify_decisions": (
        lambda **given: figures(skcalib.certify_decisions(**with_ranges(given))),
        f"{CERTIFY} decisions",
    ),
    "ValidationReport": (
        lambda **given: figures(
            skcalib.ValidationReport.from_predictions(**with_ranges(given)).certificate
        ),
        "y decisions cost_matrix",
    ),
    "cross_validate_bounds": (
        lambda **given: (
            skcalib.cross_validate_bounds(PLUG_IN(), X, cv=2, **with_ranges(given)).risk_bound
        ),
        CERTIFY,
    ),
    "decompose_risk": (
        lambda **given: skcalib.decompose_risk(CONVEX, X, **with_ranges(given)).regret.value,
        "y sample_weight groups",
    ),
    "CostMonitor": (monitoring, "y decisions baseline cost_matrix costs groups"),
    "CostBreakdownDisplay": (
        lambda y, decisions, **given: (
            skcalib.CostBreakdownDisplay.from_predictions(y, decisions, **given).costs
        ),
        f"{COSTS} decisions",
    ),
    "CostBreakdownDisplay.from_estimator": (
        lambda **given: skcalib.CostBreakdownDisplay.from_estimator(MODEL, X, **given).costs,
        COSTS,
    ),
    "LimitCostDisplay": (
        lambda limits=LIMIT, **given: (
            skcalib.LimitCostDisplay.from_estimator(
                MODEL, X, limits=limits, levels=[0.5], **given
            ).costs
        ),
        "y sample_weight limits",
    ),
}


def backwards(values):
    return values.iloc[::-1]


def with_first(values, first):
    return [first, *values[1:]]


def slips_of_labels(name, clean):
    """What goes wrong with any column of labels."""
    twins = "differ only by case|has no cost|rows only for"
    return {
        "a list": (list(clean), None),
        "polars": (pl.Series(list(clean)), None),
        "pyarrow": (pa.array(list(clean)), None),
        "a pandas array": (clean.array, None),
        "xarray": (xr.DataArray(clean.to_numpy(str)), None),
        "categories in another order": (clean.astype(pd.CategoricalDtype(OTHER_ORDER)), None),
        "one in another case": (with_first(clean, clean[0].title()), twins),
        "all in another case": (clean.str.title(), twins),
        "NaN in a list": (with_first(clean, np.nan), "missing values"),
        "None in a Series": (pd.Series(with_first(clean, None)), "missing values"),
        "codes": (np.searchsorted(NAMES, clean), "Map codes|has no cost|rows only for|unknown"),
        "a row short": (clean[1:].to_numpy(), "rows|inconsistent"),
    } | ({} if name == "y" else {"another index": (backwards(clean), "index")})


def slips_of_tables(clean):
    """What goes wrong with any table that has a column for each action."""
    other = clean[OTHER_ORDER]
    return {
        "another order": (other, None),
        "polars": (pl.from_pandas(other), None),
        "pyarrow": (pa.Table.from_pandas(other), None),
        "xarray": (xr.DataArray(other), None),
        "dicts": (other.to_dict("records"), None),
        "another case": (clean.rename(columns=str.title), "differ only by case|the columns"),
        "another index": (backwards(clean), "index"),
        "a row short": (clean[1:].to_numpy(), "rows|inconsistent"),
    }


REORDERED = MATRIX.loc[OTHER_ORDER, OTHER_ORDER]
WITH_REFERRAL = {truth: dict(row) | {"refer": 0.5} for truth, row in MATRIX.iterrows()}
#: For each input: its clean value, and each slip's value and error, or None if it is harmless.
INPUTS = {
    "y": (Y, slips_of_labels("y", Y)),
    "decisions": (DECIDED, slips_of_labels("decisions", DECIDED)),
    "baseline": (RIVAL, slips_of_labels("baseline", RIVAL)),
    "costs": (TABLE, slips_of_tables(TABLE)),
    "available": (
        MASK,
        slips_of_tables(MASK) | {"NaN": (MASK.astype(float).shift(), "none missing")},
    ),
    "cost_matrix": (
        MATRIX,
        {
            "another order": (REORDERED, None),
            "a dict": (REORDERED.to_dict("index"), None),
            "polars": (pl.from_pandas(REORDERED.reset_index(names="truth")), None),
            "xarray": (xr.DataArray(REORDERED), None),
            "an array": (C, None),
            "another case": (MATRIX.rename(columns=str.title), "differ only by case"),
            "NaN": (MATRIX.replace(5, np.nan), "finite number"),
            "codes": (pd.DataFrame(C), "rows only for"),
            "transposed": (pd.DataFrame(WITH_REFERRAL), "looks transposed"),
        },
    ),
    "class_prior": (
        PRIOR,
        {
            "another order": (PRIOR[OTHER_ORDER], None),
            "a dict": (dict(PRIOR[OTHER_ORDER]), None),
            "xarray": (xr.DataArray(PRIOR[OTHER_ORDER]), None),
            "an array": (PRIOR.to_numpy(), None),
            "another case": (PRIOR.rename(str.title), "none of"),
            "NaN": (PRIOR.replace(0.2, np.nan), "one number for each"),
            "codes": (PRIOR.reset_index(drop=True), "none of"),
        },
    ),
    "sample_weight": (
        WEIGHTS,
        {
            "a list": (list(WEIGHTS), None),
            "polars": (pl.Series(WEIGHTS), None),
            "pyarrow": (pa.array(WEIGHTS), None),
            "NaN": (with_first(WEIGHTS, np.nan), "NaN"),
            "another index": (backwards(WEIGHTS), "index"),
        },
    ),
    "groups": (
        GROUPS,
        {
            "a list": (list(GROUPS), None),
            "polars": (pl.Series(GROUPS), None),
            "pyarrow": (pa.array(GROUPS), None),
            "NaN in a list": (with_first(GROUPS.astype(str), np.nan), "missing values"),
            "another index": (backwards(GROUPS), "index"),
        },
    ),
    "limits": (
        LIMIT,
        {
            "a list": ([LIMIT], None),
            "another case": (Limit(truth="High", action="low", at_most=0.9), "'High'"),
            "codes": (Limit(truth=0, action=1, at_most=0.9), "names"),
        },
    ),
}


def run(entry, name, value, **other):
    call, takes = ENTRIES[entry]
    given = {"y": Y, "decisions": DECIDED, "cost_matrix": None if name == "costs" else MATRIX}
    given = {key: each for key, each in (given | other).items() if key in takes.split()}
    try:
        return np.ravel(call(**given | {name: value})).astype(float)
    finally:
        pyplot.close("all")


@cache
def clean_result(entry, name):
    return run(entry, name, INPUTS[name][0])


@pytest.mark.parametrize(
    ("entry", "name", "slip"),
    [
        (e, n, slip)
        for e, (_, takes) in ENTRIES.items()
        for n in takes.split()
        for slip in INPUTS[n][1]
    ],
)
def test_a_slip_changes_nothing_or_is_refused(entry, name, slip):
    (value, error), expected = INPUTS[name][1][slip], clean_result(entry, name)
    assert np.isfinite(expected).all()
    if error is None:
        assert_allclose(run(entry, name, value), expected, equal_nan=False)
    else:
        with pytest.raises(ValueError, match=error):
            run(entry, name, value)


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        (entry, name)
        for entry, (_, takes) in ENTRIES.items()
        for name in ("y", "decisions", "baseline")
        if name in takes.split()
    ],
)
@pytest.mark.parametrize("matrix", [None, C], ids=["0-1", "array"])
def test_costs_without_labels_do_not_let_a_misspelt_one_in(entry, name, matrix):
    clean = INPUTS[name][0]
    with pytest.raises(ValueError, match=r"differ only by case|has no cost|rows only for"):
        run(entry, name, with_first(clean, clean[0].title()), cost_matrix=matrix)


@pytest.mark.parametrize(
    "entry", [e for e, (_, takes) in ENTRIES.items() if {"y", "cost_matrix"} < {*takes.split()}]
)
def test_an_array_beside_classes_in_another_order_is_refused(entry):
    with pytest.raises(ValueError, match="not the sorted order"):
        run(entry, "cost_matrix", C, y=Y.astype(pd.CategoricalDtype(OTHER_ORDER)))


def test_every_public_name_that_reads_labelled_rows_is_tried():
    def reads_rows(value):
        methods = ("fit", "update", "from_estimator", "from_predictions")
        calls = [getattr(value, method, value) for method in methods]
        return any({"y", "y_true", "estimates"} & set(signature(c).parameters) for c in calls)

    readers = {name for name in skcalib.__all__ if reads_rows(getattr(skcalib, name))}
    assert len(readers) > 15
    assert readers <= set(ENTRIES)
