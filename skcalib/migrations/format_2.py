"""From format 2 to 3: the states of the public objects."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skcalib.inputs.labels import plain, sorted_labels
from skcalib.migrations import format_2_parts as parts
from skcalib.migrations.old_names import describe_old
from skcalib.utils.parts import State, pack

_TOPICS = {
    "This assumes": "sample",
    "The learning curve assumes": "curve",
    "Bounds from the surrogate regret assume": "regret",
}


def migrate(kind: type, state: State) -> State:
    """The state of an object of this class, in format 3."""
    names = {each.__name__ for each in kind.__mro__}
    state.pop("_sklearn_version", None)
    if "_zero_one" in state or "penalty_" in state:
        state["_needs_mask"] = False
    if "intercept_" in state:
        state["_runners_up"] = None
    if "_readers" in state:
        state["_reader"] = parts.Part("table_reader", {"columns": state.pop("_readers")})
    if "_readout" in state:
        _plug_in(state)
    if "copies_" in state:
        state |= {"controls_": [], "_view": None}
    if "penalty_" in state:
        outcomes, state["_settles_ties"] = state.pop("outcomes_"), False
        if len(state["penalty_"]) == 1 and hasattr(state["estimator_"], "predict_outcomes"):
            state["penalty_"] = np.tile(state["penalty_"], (len(outcomes), 1))
        state["_subgroups"] = parts.Part("subgroups", {"withins": [], "labels": []})
        state |= {"subgroups_": [], "subgroup_penalties_": np.empty((0, *state["penalty_"].shape))}
    if names & {"CertifiedClassifier", "ConstrainedClassifier"}:
        state |= {"shuffle": True, "scenarios": None}
        state |= {"test_indices_": None} if "certificate_" in state else {}
    if "RiskCertificate" in names:
        _certificate(state)
    if "LimitCheck" in names:
        state |= {"is_grouped": False, "is_weighted": False, "subgroups": {}}
    if "CostMonitor" in names:
        del state["_stride"]
        if state["classes"] is not None:  # Unlabelled costs followed their sorted order.
            state["classes"] = sorted_labels(plain(state["classes"]))
        # The weight of the bets that format 2 had not started.
        n = state["_n_units"]
        state["_unstarted"] = 0.5 / np.sqrt(1 + n / 100) if n else 1.0
        state |= {"_is_grouped": n != state["n_seen_"], "_n_measured_units": n}
        state |= {"missing": "best", "max_cost": None, "has_baseline_": False}
        state["_reader"] = parts.Part("monitor_reader", {})
    return pack(state, describe_old)


def _plug_in(state: State) -> None:
    old = vars(state["_readout"])
    classifier, regressors, scores = old["classifier"], list(old["regressors"]), None
    if old["score_model"] is not None:
        state["estimator"], model = map(_unpiped, (state["estimator"], old["score_model"]))
        state["estimators_"] = [model]
        maps = [each for each in (classifier, *regressors) if isinstance(each, Pipeline)]
        scores = parts.score_features(model, maps[0][0]) if maps else None
        classifier, *regressors = (
            parts.linear(each[-1]) if each in maps else each for each in (classifier, *regressors)
        )
    elif state["estimator"] is None and hasattr(state["estimators_"][0], "coef_"):
        state["estimators_"] = models = [parts.linear(each) for each in state["estimators_"]]
        classifier, regressors = (None, models) if regressors else (models[0], [])
    if classifier is not None:
        classifier = parts.classifier(classifier, old["classes"], len(state["outcomes_"]))
        if classifier.state["model"] is None and old["score_model"] is None:
            state["estimators_"] = []
    new = {name: old[name] for name in ("odds", "class_costs", "cost_model", "least")}
    new["regressors"] = parts.Part("regressors", {"models": regressors}) if regressors else None
    state["_readout"] = parts.Part(
        "format_2_readout", new | {"scores": scores, "classifier": classifier}
    )


def _unpiped(model: Any) -> Any:
    """A frozen model needed a Pipeline around it to get a map from its scores."""
    is_piped = (
        isinstance(model, Pipeline) and isinstance(model[0], FrozenEstimator) and len(model) == 1
    )
    return model[0] if is_piped else model


def _certificate(state: State) -> None:
    lines: dict[str, list[str]] = {}
    for line in state.pop("assumption").splitlines():
        topic = next((topic for start, topic in _TOPICS.items() if line.startswith(start)), "notes")
        lines.setdefault(topic, []).append(line)
    basis = {
        "is_grouped": state["n_units"] != state["n_samples"],
        "is_weighted": state["is_weighted"],
    }
    state |= {
        "assumptions": {topic: "\n".join(each) for topic, each in lines.items()},
        "has_cells": "cells" in state["rival"],
        "n_uncompared": 0,
        "subgroups": {},
        "scenarios": {},
        "limits": tuple(replace(check, **basis) for check in state["limits"]),
    }
