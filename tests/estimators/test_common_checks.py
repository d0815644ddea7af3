import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from skcalib import (
    CertifiedClassifier,
    Challenger,
    ConstrainedClassifier,
    CostSensitiveLLWClassifier,
    Limit,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexCodingClassifier,
    SimplexEnsembleClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore:The action")


def shared_with_scikit_learns_boosting(estimator):
    if not isinstance(estimator, SimplexBoostingClassifier | SimplexEnsembleClassifier):
        return {}
    reason = "Trees bin and count rows, so a weight is not a repetition."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [
        CostSensitiveLLWClassifier(),
        CostSensitiveLLWClassifier(kernel="linear"),
        CostSensitiveLLWClassifier(learn_metric=True),
        SimplexCodingClassifier(),
        SimplexBoostingClassifier(),
        SimplexEnsembleClassifier(),
        PlugInCostClassifier(),
    ],
    expected_failed_checks=shared_with_scikit_learns_boosting,
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def deliberate_refusals(wrapper):
    if isinstance(wrapper, Challenger):
        return {}
    refusals = {
        "check_classifiers_one_label_sample_weights": "A part without weight certifies nothing.",
        "check_sample_weight_equivalence_on_dense_data": "A weight is not a repeated row.",
        "check_sample_weight_equivalence_on_sparse_data": "A weight is not a repeated row.",
    }
    if isinstance(wrapper, ConstrainedClassifier):
        refusals["check_classifiers_classes"] = "The limit names a label that these rows lack."
    return refusals


@parametrize_with_checks(
    [
        Challenger(PlugInCostClassifier(), shrink=2),
        CertifiedClassifier(CostSensitiveLLWClassifier(kernel="linear"), max_weight=100),
        ConstrainedClassifier(PlugInCostClassifier(), Limit(action=1, at_most=1.0), max_weight=100),
    ],
    expected_failed_checks=deliberate_refusals,
)
def test_scikit_learn_check_of_a_wrapper(estimator, check):
    check(estimator)
