"""Draw the six losses, their calibration functions, and a classifier in simplex coordinates.

Needs the `plot` extra. Writes losses_and_simplex.png to the current folder.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from skcalib import CalibrationBound, CalibrationFunctionDisplay, SimplexCodingClassifier

PHIS = ["hinge", "absolute", "squared", "squared_hinge", "exponential", "logistic"]
figure, (losses, calibration, simplex) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")

display = CalibrationFunctionDisplay.from_phis(PHIS, ax=calibration)
calibration.set_title("Calibration functions, binary 0-1 cost")

scores = np.linspace(-2.5, 1, 200)
for phi, line in zip(PHIS, display.lines_, strict=True):
    values = CalibrationBound(phi, 1 - np.eye(2)).loss.value(scores)
    losses.plot(scores, values, color=line.get_color(), linestyle=line.get_linestyle(), linewidth=2)
losses.set(title="The losses", xlabel="Score of a costly action", ylabel="φ", ylim=(0, 3))

iris = load_iris()
model = SimplexCodingClassifier("logistic", alpha=1e-3).fit(iris.data, iris.target)
coordinates = model.transform(iris.data)
reach = np.linalg.norm(coordinates, axis=1).max()
for label, (name, vertex) in enumerate(zip(iris.target_names, model.code_, strict=True)):
    simplex.scatter(*coordinates[iris.target == label].T, s=12, label=name)
    simplex.plot(*np.outer(-vertex, [0, reach / 2]), color="0.6", linewidth=1)
simplex.fill(*(reach * model.code_).T, fill=False, edgecolor="0.2")
simplex.set(title="Iris in simplex coordinates", aspect="equal", xticks=[], yticks=[])
simplex.legend()

figure.savefig("losses_and_simplex.png", dpi=100)
print("Wrote losses_and_simplex.png")
