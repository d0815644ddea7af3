"""From a rule to a whole ONNX model, which is then checked against Python."""

from typing import Any

import numpy as np
from onnx import helper
from sklearn.utils import gen_batches

from skcalib.costs.spec import CostSpec
from skcalib.export.columns import Columns, Input
from skcalib.export.converted import quiet_session
from skcalib.export.functions import refuse, take
from skcalib.export.graph import Graph, declared
from skcalib.export.rules import rule_of
from skcalib.export.tensor import Tensor
from skcalib.inputs.containers import n_rows
from skcalib.inputs.labels import plain, positions
from skcalib.models.layers import unwrap
from skcalib.models.running import decisions_of
from skcalib.utils.compat import take_rows

#: Of the range of the costs: how far they may differ, and how close two are that tie.
TOLERANCE = 1e-5
#: The share of decisions that may differ, at ties.
_MOST_DIFFERING = 1e-4
#: Rows that show the steps' column names; and the entries of X in one run of the check.
_SAMPLE_ROWS, _CHECKED_ENTRIES = 5, 2**24
_RANKING = "skcalib:ranking"


def checked_model(model: Any, X: Any) -> Any:
    """The model as a graph that is known to decide as it does on these rows."""
    graph = Graph()
    given, inputs = Columns.of_inputs(graph, X)
    sample = take_rows(X, np.arange(min(n_rows(X), _SAMPLE_ROWS)))
    rule = rule_of(model, Columns(given.columns, sample))
    spec = unwrap(model)[0].cost_spec()
    name, values = ("scores", rule.scores) if rule.costs is None else ("costs", rule.costs)

    graph.inputs += [each.declaration() for each in inputs]
    allowed = _mask(graph, spec)
    ranking = np.where(allowed, rule.ranking, np.inf)
    refuse(np.logical_not(allowed.max(axis=1)), "No action is available")
    columns = sum({each.name: each for each in graph.checks}.values(), ranking.argmin(axis=1))
    outputs = {"action": take(_labels(spec), columns), name: values, _RANKING: ranking}
    exported = graph.model({key: (each.name, each.like) for key, each in outputs.items()})
    if difference := _difference(quiet_session(exported), inputs, model, X, spec):
        converted = ", ".join(dict.fromkeys(each.graph.name for each in graph.spliced))
        suspect = f" skl2onnx may not convert {converted} exactly: replace it." * bool(converted)
        raise ValueError(f"The ONNX graph is not the rule that Python runs: {difference}.{suspect}")
    del exported.graph.output[-1], exported.graph.node[-1]
    return exported


def _mask(graph: Graph, spec: CostSpec) -> Tensor:
    """The input "available". Unless the model was fitted under masks, it may be left out."""
    every = np.ones((1, len(spec.actions)), bool)
    given = declared("available", every)
    if spec.needs_mask:
        graph.inputs.append(given)
        return Tensor(graph, given.name, every)
    graph.inputs.append(
        helper.make_value_info(given.name, helper.make_optional_type_proto(given.type))
    )

    def branch(kind: str, source: Any) -> Any:
        with graph.inside() as nodes:
            return helper.make_graph(nodes, kind, [], [declared(graph.node(kind, source), every)])

    branches = {
        "then_branch": branch("OptionalGetElement", given.name),
        "else_branch": branch("Identity", every),
    }
    is_given = graph.node("OptionalHasElement", given.name)
    return Tensor(graph, graph.node("If", is_given, **branches), every)


def _labels(spec: CostSpec) -> np.ndarray:
    labels = np.array(plain(spec.actions))
    return labels if labels.dtype.kind in "bif" else labels.astype(str).astype(object)


def _difference(session: Any, inputs: list[Input], model: Any, X: Any, spec: CostSpec) -> str:
    """How the graph differs from the model, if at all, under no mask or a random one."""
    (estimator, features), shape = unwrap(model, X), (n_rows(X), len(spec.actions))
    if (name := session.get_outputs()[1].name) == "costs":
        expected = estimator.predict_costs(features)
        reach = max(np.ptp(expected), np.ptp(spec.seen_range or 0.0))
    else:
        expected = estimator.sum_zero_scores(features)
        reach = max(np.ptp(expected), 1.0)
    order = np.random.default_rng(0).random(shape).argsort(axis=1)
    for allowed in (np.ones(shape, bool), order < (shape[1] + 1) // 2):
        decisions = decisions_of(model, X, spec, np.where(allowed, 0.0, np.inf))
        values, ranking = _run(session, inputs, allowed)
        if not (gap := np.abs(values - expected).max()) <= TOLERANCE * reach:
            return f"its {name} differ by up to {gap:.2g}, and their range is {reach:.2g}"
        columns = positions(decisions, spec.actions)
        rows = np.flatnonzero(columns != ranking.argmin(axis=1))
        # A best score may be ranked at minus infinity, so scores show their own ties.
        ranking = np.where(allowed, -values, np.inf) if name == "scores" else ranking
        is_tie = ranking[rows, columns[rows]] - ranking[rows].min(axis=1) <= TOLERANCE * reach
        if len(rows) > _MOST_DIFFERING * shape[0] or not is_tie.all():
            return f"it decides otherwise on {len(rows):,} rows, such as row {rows[0]}"
    return ""


def _run(session: Any, inputs: list[Input], allowed: np.ndarray) -> list[np.ndarray]:
    size = max(_CHECKED_ENTRIES // sum(each.width for each in inputs), 1)
    results = [
        session.run(None, {i.name: i.feed(rows) for i in inputs} | {"available": allowed[rows]})[1:]
        for rows in gen_batches(len(allowed), size)
    ]
    return list(map(np.vstack, zip(*results, strict=True)))
