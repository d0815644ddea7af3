"""Small neural networks, one for each fold, trained side by side in the same arrays.

scikit-learn's take several times as long, and have no dropout, decay schedule or given folds.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from sklearn.utils import gen_batches

from skcalib.boosting.objectives import objective_of
from skcalib.data.rows import Rows
from skcalib.data.task import COST_FLOOR, Inputs, Task
from skcalib.decisions.pricing import softmax
from skcalib.ensemble.member import Fitted, by_fold
from skcalib.utils.parts import part
from skcalib.utils.threads import serial_blas

# The units in each of the two hidden layers: more for many classes or many rows.
_UNITS_PER_CLASS, _UNITS = 8, (64, 128)
_BATCH, _DROPOUT, _RATE, _DECAY = 128, 0.1, 0.01, 0.1
# The columns' scales learn faster than the rest, so that useless columns fade early.
_SCALE_RATE = 3.0
# Steps grow with the units and the square root of the rows, between these limits.
_STEPS_PER_UNIT, _FEWEST_STEPS, _MOST_STEPS = 0.27, 100, 4_000
# The rate rises over this share of the steps, and then falls to 0.
_WARM_UP = 0.1
_N_CHECKS = 10
# No estimated cost exceeds e⁵ ordinary mistakes, which keeps early steps from overflowing.
_LARGEST_LOG_COST = 5.0
# A layer's values are held this many times over.
_ARRAYS = 4
_BLOCK = 2_000


@part("networks")
@dataclass
class Networks:
    """Networks of SiLU units whose outputs are averaged.

    Each array's first axis runs over the networks.
    """

    centre: np.ndarray
    scales: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    gives_logits: bool

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Class probabilities or costs."""

        def of_block(block: np.ndarray) -> np.ndarray:
            # In float64, so that a row's result does not depend on the size of its batch.
            return self._in_float64.outputs(block.astype(np.float64)).mean(axis=0).T

        width = self.biases[0].size * _ARRAYS
        return self.estimates(Rows(inputs.scaled).join(of_block, width=width).T)

    @cached_property
    def _in_float64(self) -> Networks:
        return replace(self, weights=[each.astype(np.float64) for each in self.weights])

    def outputs(self, X: np.ndarray, which: slice = slice(None)) -> np.ndarray:
        """The logits or log costs of some of the networks."""
        values = (X - self.centre) * self.scales[which]
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = values @ weights[which] + biases[which]
            values *= _sigmoid(values)
        return values @ self.weights[-1][which] + self.biases[-1][which]

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs as probabilities or costs."""
        if self.gives_logits:
            return softmax(outputs)
        return np.exp(np.minimum(outputs, _LARGEST_LOG_COST))

    @property
    def parameters(self) -> list[np.ndarray]:
        return [self.scales, *self.weights, *self.biases]


def fit_networks(task: Task) -> Fitted:
    """Train by AdamW, and keep the step at which the held-out loss was least."""
    X, rng = task.inputs.scaled, np.random.default_rng(task.seed)
    model = _initial(task, rng)
    units = model.biases[0].shape[2]
    n_steps = int(np.clip(_STEPS_PER_UNIT * units * task.n_rows**0.5, _FEWEST_STEPS, _MOST_STEPS))
    size = min(_BATCH, task.n_rows // 4 + 1)
    batches = np.stack([_batches(task, rows, (n_steps, size), rng) for rows in task.left_out], 1)
    # Drawing a mask at every step would take as long as the step.
    masks = (rng.random((31, size, units)) > _DROPOUT) / np.float32(1 - _DROPOUT)
    targets = (task.targets + COST_FLOOR * (task.labels is None)).astype(np.float32)
    counted = (task.entry_weights > 0).astype(np.float32)
    objective = objective_of(task)
    optimiser, lowest, kept, best = _AdamW(model), np.inf, model.parameters, task.targets[:0]
    with serial_blas():
        for steps in np.array_split(np.arange(n_steps), _N_CHECKS):
            for step in steps:
                rows, dropout = batches[step], list(masks[rng.integers(len(masks), size=2)])
                share = min((step + 1) / _WARM_UP, (n_steps - step) / (1 - _WARM_UP)) / n_steps
                gradients = _gradients(model, X[rows], targets[rows], counted[rows], dropout)
                optimiser.step(gradients, _RATE * share)
            folds = enumerate(task.held_out)
            outputs = by_fold(task, (model.outputs(X[r], slice(f, f + 1))[0] for f, r in folds))
            loss = objective.held_out_loss(outputs, task.scored) if task.held_out else 0.0
            if loss <= lowest:
                lowest, kept, best = loss, [each.copy() for each in model.parameters], outputs
            if task.report(f"step {steps[-1] + 1} of {n_steps}"):
                break
    for parameter, value in zip(model.parameters, kept, strict=True):
        parameter[:] = value
    by_model = None
    if task.importances is not None:
        blocks = (model.outputs(X[rows]) for rows in gen_batches(len(X), _BLOCK))
        by_model = list(model.estimates(np.concatenate(list(blocks), axis=1)))
    return Fitted(model, model.estimates(best), by_model=by_model)


def _initial(task: Task, rng: np.random.Generator) -> Networks:
    """Random networks that start near the best constant estimate."""
    X, count = task.inputs.scaled, len(task.left_out)
    units = int(np.clip(max(_UNITS_PER_CLASS * len(task.mean), task.n_rows**0.5), *_UNITS))
    sizes = [X.shape[1], units, units, len(task.mean)]
    weights = [
        rng.standard_normal((count, before, after), dtype=np.float32) / before**0.5
        for before, after in pairwise(sizes)
    ]
    biases = [np.zeros((count, 1, size), dtype=np.float32) for size in sizes[1:]]
    weights[-1] /= 10
    biases[-1] += np.log(task.mean + COST_FLOOR * (task.labels is None))
    scales = np.ones((count, 1, X.shape[1]), dtype=np.float32)
    return Networks(X.mean(axis=0), scales, weights, biases, task.labels is not None)


def _batches(
    task: Task, left_out: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Training rows, each as often as its weight says."""
    rows = task.rest(left_out)
    return rng.choice(rows, shape, p=task.weights[rows] / task.weights[rows].sum())


def _gradients(
    model: Networks,
    X: np.ndarray,
    targets: np.ndarray,
    counted: np.ndarray,
    dropout: list[np.ndarray],
) -> list[np.ndarray]:
    """Of the log loss or the Poisson loss, in the order of `model.parameters`."""
    X = X - model.centre
    layers, slopes = [X * model.scales], []
    for weights, biases, mask in zip(model.weights, model.biases, dropout, strict=False):
        values = layers[-1] @ weights + biases
        gates = _sigmoid(values)
        values *= gates
        slopes.append((gates + values * (1 - gates)) * mask)
        layers.append(values * mask)
    errors = model.estimates(layers[-1] @ model.weights[-1] + model.biases[-1]) - targets
    errors *= counted
    # Products of tinier errors are denormal numbers, which are a hundred times slower.
    errors[np.abs(errors) < 1e-10] = 0.0
    of_weights, of_biases = [], []
    for layer, weights, slope in zip(
        layers[::-1], model.weights[::-1], [*slopes[::-1], X], strict=True
    ):
        of_weights.append(layer.mT @ errors)
        of_biases.append(errors.sum(axis=1, keepdims=True))
        errors = errors @ weights.mT * slope
    return [errors.sum(axis=1, keepdims=True), *of_weights[::-1], *of_biases[::-1]]


class _AdamW:
    def __init__(self, model: Networks) -> None:
        self._parameters, self._n_decayed = model.parameters, 1 + len(model.weights)
        self._means = [np.zeros_like(each) for each in self._parameters]
        self._squares = [np.zeros_like(each) for each in self._parameters]

    def step(self, gradients: list[np.ndarray], rate: float) -> None:
        rate = float(rate)
        states = zip(self._parameters, gradients, self._means, self._squares, strict=True)
        for number, (parameter, gradient, mean, square) in enumerate(states):
            # The small constant keeps the moments of an unused weight from becoming denormal.
            gradient += 1e-12
            mean += 0.1 * (gradient - mean)
            square += 0.05 * (gradient * gradient - square)
            if number < self._n_decayed:
                parameter *= 1 - rate * _DECAY
            parameter -= (rate if number else rate * _SCALE_RATE) * mean / (np.sqrt(square) + 1e-6)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    # scipy's expit is not vectorised, and takes several times as long.
    return 0.5 + 0.5 * np.tanh(0.5 * values)
