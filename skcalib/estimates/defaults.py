"""The linear models that skcalib fits when the user names none, stored as their coefficients."""

from typing import Any, Self

from sklearn.linear_model import LogisticRegression, Ridge

from skcalib.utils.parts import part

#: scikit-learn's documented attributes, which are all that `predict` reads.
LINEAR_ATTRIBUTES = (
    "coef_",
    "intercept_",
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "n_iter_",
)


class _StoredAsCoefficients:
    def to_state(self) -> dict[str, Any]:
        """What a stored model keeps."""
        return {name: getattr(self, name) for name in LINEAR_ATTRIBUTES if hasattr(self, name)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The fitted model, built by the scikit-learn that is installed."""
        model = cls()
        vars(model).update(state)
        return model


@part("logistic_regression")
class DefaultClassifier(_StoredAsCoefficients, LogisticRegression):
    """Logistic regression."""


@part("ridge")
class DefaultRegressor(_StoredAsCoefficients, Ridge):
    """Ridge regression."""
