"""From format 2 to 3: the inner parts, and the other libraries' objects that they held."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier

from skcalib.boosting.means import BoostedMeans
from skcalib.boosting.trees import Trees
from skcalib.ensemble.forest import Forest
from skcalib.estimates.defaults import LINEAR_ATTRIBUTES
from skcalib.utils.parts import State, describe, pack, unpack


class Part(NamedTuple):
    """The kind and the state of a part in format 3."""

    kind: str
    state: State


def same(kind: str) -> Callable[[State], Part]:
    """For a part whose state did not change."""
    return lambda state: Part(kind, state)


def loss(name: str | None) -> Callable[[State], Part]:
    """For the loss of this name or, with None, of a user's φ."""
    return lambda state: Part("loss", {"phi": name or state["phi"]})


def options(state: State) -> Part:
    """A bound scorer's options, as the dict that it keeps."""
    state.pop("observed", None)
    return Part("dict", {"keys": list(state), "values": list(state.values())})


def column(state: State) -> Part:
    """The reader of one column."""
    state["categories"] = list(state.pop("codes"))
    state.pop("codes_by_meaning", None)
    if "strays" not in state:
        return Part("column", state)
    return Part("format_1_column", state | {"strays": sorted(state["strays"])})


def fingerprint(state: State) -> Part:
    """The hashes of the training rows."""
    sketch = Part("format_1_sketch" if "sketch" in state else "sketch", state)
    return Part("format_2_fingerprint", {"sketches": {"float32": sketch}})


def scaling(state: State) -> Part:
    """Three of scikit-learn's scalers, or its tf-idf, as arrays."""
    if state["tf_idf"] is not None:
        return Part("tf_idf", {"rarity": state["tf_idf"].idf_})
    warp, moments = np.empty((2, 0)), np.empty((2, 0))
    if "robust" in state:
        warp = state["units"] * np.array([state["robust"].center_, state["robust"].scale_])
        moments = np.array([state["standard"].mean_, state["standard"].scale_])
    if flags := state.get("min_max"):
        moments = np.hstack([moments, [-flags.min_ / flags.scale_, 1 / flags.scale_]])
    kept = {name: state[name] for name in ("numbers", "flags", "levels", "gappy")}
    return Part("scaling", kept | {"warp": warp, "centre": moments[0], "spread": moments[1]})


def kernel_regions(state: State) -> Part:
    """A kernel machine for each region of the rows."""
    shared = {name: state[name] for name in ("metric", "mean")}
    models = [
        Part("format_2_kernel_ridge", shared | {"points": state["points"][own], "coef": coef})
        for own, coef in state["regions"]
    ]
    if len(models) == 1:
        return models[0]
    return Part("format_2_regions", {"centres": state["centres"], "models": models})


def foreign(state: State) -> Part:
    """A user's member of an ensemble."""
    models, targets = state.pop("estimators"), state["class_targets"]
    source = Part("regressors", {"models": models})
    if targets is not None:
        source = classifier(models[0], np.arange(len(targets)), len(targets))
    return Part("foreign", state | {"source": source, "medians": np.empty(0)})


def classifier(model: Any, classes: np.ndarray, n_outcomes: int) -> Part:
    """A model of class probabilities. A dummy stood in where there was one class."""
    model = None if isinstance(model, DummyClassifier) and len(classes) == 1 else model
    return Part("classifier", {"model": model, "classes": classes, "n_outcomes": n_outcomes})


def linear(model: Any) -> Part:
    """One of scikit-learn's logistic or ridge regressions that no user passed in."""
    state = {name: getattr(model, name) for name in LINEAR_ATTRIBUTES if hasattr(model, name)}
    return Part("logistic_regression" if "classes_" in state else "ridge", state)


def score_features(model: Any, union: Any) -> Part:
    """From the union of a scaler and quadratic splines."""
    scaler, splines = (step for _, step in union.transformer_list)
    low, high = np.array([each.t[[2, -3]] for each in splines.bsplines_]).T
    state = {
        "model": model,
        "mean": scaler.mean_,
        "deviation": scaler.scale_,
        "low": low,
        "high": high,
    }
    return Part("score_features", state)


def format_1_ensemble(state: State) -> Part:
    """Its plug-in members held other libraries' models, which become parts too."""
    for member in state["members"].values():
        if hasattr(member, "estimators_"):
            member.estimator = None
            vars(member).update(unpack(pack(vars(member), _describe_inner_model)))
    return Part("format_1_ensemble", state)


def _describe_inner_model(value: Any) -> tuple[str, State] | None:
    name, classes = type(value).__name__, getattr(value, "classes_", None)
    if name in ("LogisticRegression", "Ridge"):
        return linear(value)
    if name == "LGBMClassifier":
        means = BoostedMeans(np.zeros(1), Trees([value.booster_], 0), "linear")
        return Part("format_1_member", {"model": means, "classes_": classes})
    if name == "ExtraTreesRegressor":
        trees = [each.tree_ for each in value.estimators_]
        leaves = [tree.value[tree.children_left < 0, :, 0] for tree in trees]
        return Part("format_1_member", {"model": Forest.of(trees, leaves), "classes_": None})
    return describe(value)
