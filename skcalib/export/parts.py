"""A stored model's parts, rebuilt so that running them on tensors writes a graph.

Most are plain arithmetic, and run as they are. The others have a stand-in here.
"""

from typing import Any

import numpy as np

from skcalib.boosting.cost_model import CostModel
from skcalib.boosting.trees import Trees
from skcalib.data.hashing import column_multipliers, mix
from skcalib.data.scaling import SPARSE_LENGTH, TfIdf
from skcalib.decisions.pricing import normalised
from skcalib.ensemble.foreign import Foreign
from skcalib.ensemble.forest import Forest
from skcalib.ensemble.kernel import KernelRidge, embedded
from skcalib.ensemble.network import Networks
from skcalib.ensemble.repeats import Repeats
from skcalib.estimates.sources import Classifier
from skcalib.export.columns import Columns
from skcalib.export.foreign import probabilities, regressed
from skcalib.export.functions import by_blocks, look_up, take
from skcalib.export.graph import refusal
from skcalib.export.kernels import squared_distances, unit_rows
from skcalib.export.scores import in_order_of, traceable
from skcalib.export.trees import tree_sums
from skcalib.utils.parts import KINDS, State, unpack


def traced_state(estimator: Any, *names: str) -> list[Any]:
    """These entries of its stored state, with the stand-ins."""
    state = estimator.__getstate__()
    return list(unpack({name: state[name] for name in names}, _build).values())


class _Trees(Trees):
    def sums(self, X: Any) -> Any:
        if not self.boosters:
            return np.zeros_like(X[:, :1], float)
        return X.graph.once((self.flat, X.name), lambda: tree_sums(self.flat, X)).copy()


class _Forest(Forest):
    def predict(self, inputs: Any) -> Any:
        return tree_sums(self.flat, inputs.scaled) / len(self.roots)


class _KernelRidge(KernelRidge):
    def predict(self, inputs: Any) -> Any:
        def of_block(block: Any) -> Any:
            distances = np.sqrt(squared_distances(block, self.points.astype(np.float64)))
            return ((1 + distances) * np.exp(-distances)) @ self.coef

        points = embedded(inputs.scaled, self.metric).astype(np.float64)
        return by_blocks(of_block, points, len(self.coef)) + self.mean


class _Networks(Networks):
    def predict(self, inputs: Any) -> Any:
        X, width = inputs.scaled.astype(np.float64), self.biases[0].size + self.scales.size
        return self.estimates(by_blocks(lambda block: self.outputs(block).mean(axis=0), X, width))


class _TfIdf(TfIdf):
    def transform(self, X: Any) -> Any:
        damped = np.arcsinh(np.nan_to_num(X)) * self.rarity
        return (unit_rows(damped) * SPARSE_LENGTH).astype(np.float32)


class _Repeats(Repeats):
    def update(self, chances: Any, table: Any) -> Any:
        # One pattern of bits for every gap, and one for both zeros.
        bits = np.where(np.isnan(table), np.nan, np.where(table == 0, 0.0, table)).view(np.uint64)
        terms = mix((bits ^ (bits >> 32)) * column_multipliers(table.width))
        hashes = mix(terms @ np.ones((table.width, 1), np.uint64)).view(np.int64)[:, 0]
        numbers = {key: at for at, key in enumerate(self.hashes.view(np.int64).tolist(), 1)}
        counts = np.vstack([np.zeros(chances.width), self.counts.toarray()], dtype=np.float32)
        return normalised(self.strength * chances + take(counts, look_up(hashes, numbers, 0)))


class _Foreign(Foreign):
    def predict(self, inputs: Any) -> Any:
        X = inputs.given.filled(self.medians)
        X = Columns.of_matrix(inputs.scaled) if self.reads_scaled else X
        if isinstance(self.source, Classifier):
            return probabilities(self.source, X) @ self.class_targets
        return regressed(self.source, X)


class _Estimates:
    """A model that several outputs share, and that is traced once."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def predict(self, inputs: Any) -> Any:
        key = self, inputs.table.name
        return inputs.table.graph.once(key, lambda: self._model.predict(inputs)).copy()


class _CostModel(CostModel):
    def __init__(self, **state: Any) -> None:
        super().__init__(**state)
        self.loss = traceable(self.loss)
        self.classes, self.costs = (m and _Estimates(m) for m in (self.classes, self.costs))

    def ordered(self, scores: Any, costs: Any, weights: Any) -> Any:
        return in_order_of(scores, costs, weights) if self.is_boosted else costs


_STAND_INS: dict[str, Any] = {
    "forest": _Forest,
    "kernel_ridge": _KernelRidge,
    "networks": _Networks,
    "tf_idf": _TfIdf,
    "repeats": _Repeats,
    "foreign": _Foreign,
    "trees": lambda **state: _Trees.from_state(state),
    "cost_model": _CostModel,
}


def _build(kind: str, state: State) -> Any:
    if kind.startswith("format_"):
        raise refusal(f"The part {kind}, which an earlier release fitted,", "Fit the model again.")
    return _STAND_INS[kind](**state) if kind in _STAND_INS else KINDS[kind].from_state(state)
