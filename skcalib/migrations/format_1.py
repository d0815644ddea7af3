"""From format 1 to 2."""

import zlib
from typing import Any

import numpy as np

from skcalib.inputs.labels import positions
from skcalib.migrations.old_names import old_part
from skcalib.utils.parts import State

_CONVEX, _PLUG_IN = "CostSensitiveLLWClassifier", "PlugInCostClassifier"
_BOOSTING, _ENSEMBLE = "SimplexBoostingClassifier", "SimplexEnsembleClassifier"
#: The parameters and fields that each class gained.
_ADDED: dict[str, State] = {
    _CONVEX: {"class_prior": None},
    _BOOSTING: {"class_prior": None},
    _ENSEMBLE: {"class_prior": None, "estimators": None},
    _PLUG_IN: {"class_prior": None, "training_prior": None},
    "CostScorer": {"class_prior": None},
    "CertifiedClassifier": {
        "baseline": None,
        "limits": (),
        "class_prior": None,
        "allow_overlap": False,
    },
    "RiskCertificate": {"excess_lower_bound": 0.0, "limits": (), "n_unmeasured": 0}
    | dict.fromkeys(
        [
            "risk_lower_bound",
            "saving",
            "saving_bound",
            "baseline",
            "reference",
            "rule",
            "costs",
            "cost_range",
        ]
    ),
}


def migrate(kind: type, state: State) -> State:
    """The state of an object of this class, as a pickle of format 2 would leave it."""
    names = {each.__name__ for each in kind.__mro__}
    for name in names & set(_ADDED):
        state = _ADDED[name] | state
    if "training_fingerprint_" not in state:
        return state
    state |= dict.fromkeys(["class_prior_", "_prior", "_formula"])
    state["training_fingerprint_"] = old_part(
        "UncountedFingerprint", **state["training_fingerprint_"]
    )
    if "_formats" in state:
        columns = state.get("feature_names_in_", range(state["n_features_in_"]))
        state["_readers"] = list(
            map(_reader, columns, state.pop("_formats"), state["categories_"], strict=True)
        )
    for name, step in {
        _CONVEX: _convex,
        _PLUG_IN: _plug_in,
        _BOOSTING: _boosting,
        _ENSEMBLE: _ensemble,
    }.items():
        if name in names:
            step(state)
    return state


def _reader(name: Any, form: tuple[str, list[str]], categories: list[str] | None) -> Any:
    kind, strays = form
    text = {
        "has_decimal_comma": kind.endswith("comma"),
        "strays": strays,
        "codes": categories or [],
    }
    return old_part("Format1Reader", name=name, kind=kind.split()[0], values_recurred=False, **text)


def _convex(state: State) -> None:
    state["cost_ceilings_"] = np.full(len(state["classes_"]), np.inf)
    if "_kernel" in state:
        state["kernel_"], state["_kernel_params"] = state.pop("_kernel")
        state["warp_"] = None


def _plug_in(state: State) -> None:
    costs, least = state.pop("_class_costs"), state.pop("_least")
    readout = dict.fromkeys(
        ["score_model", "classifier", "classes", "odds", "class_costs", "cost_model", "least"]
    )
    if costs is None:
        readout |= {"regressors": state["estimators_"], "least": least}
    else:
        # The rows followed the classifier's classes, and a constant minimum had no column.
        classifier, outcomes = state["estimators_"][0], state["outcomes_"]
        classes = positions(classifier.classes_, outcomes)
        class_costs = np.full((len(outcomes), len(state["classes_"]) + 1), least)
        class_costs[classes, : costs.shape[1]] = costs
        readout |= {
            "classifier": classifier,
            "classes": classes,
            "class_costs": class_costs,
            "regressors": (),
        }
    state["_readout"] = old_part("Readout", **readout)


def _boosting(state: State) -> None:
    start, surrogate = (_trees(state.pop(name)) for name in ("class_boosters_", "boosters_"))
    arrays = {
        name: state.pop(f"_{name}", None)
        for name in ("columns", "baseline", "log_prior", "class_costs")
    }
    loss = old_part("UserLoss", phi=state["calibration_bound_"].phi)
    state["_model"] = old_part(
        "Format1Boosting", loss=loss, start=start, surrogate=surrogate, **arrays
    )
    state["_class_trees"] = start


def _ensemble(state: State) -> None:
    held = {name: state.pop(f"_{name}") for name in ("columns", "scaling", "factors")}
    state["_model"] = old_part("Format1Ensemble", members=state["members_"], **held)


def _trees(boosters: list[Any]) -> Any:
    texts = [zlib.compress(booster.model_to_string().encode(), 1) for booster in boosters]
    return old_part(
        "Trees", texts=texts, rounds=max((b.current_iteration() for b in boosters), default=0)
    )
