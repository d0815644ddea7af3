import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from skcalib import (
    CostSensitiveLLWClassifier,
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
