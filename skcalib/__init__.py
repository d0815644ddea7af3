"""Cost-sensitive multiclass classification, with guarantees on its cost."""

from skcalib.costs.metrics import expected_cost, make_cost_scorer, savings_score
from skcalib.decisions.decide import decide
from skcalib.decisions.limit import Limit
from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.certified import CertifiedClassifier
from skcalib.estimators.challenger import Challenger
from skcalib.estimators.constrained import ConstrainedClassifier
from skcalib.estimators.ensemble import SimplexEnsembleClassifier
from skcalib.estimators.llw import CostSensitiveLLWClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.estimators.simplex import SimplexCodingClassifier
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.certify import certify, certify_decisions
from skcalib.guarantees.confidence import rows_needed
from skcalib.guarantees.cross_validation import cross_validate_bounds
from skcalib.guarantees.decomposition import ErrorTerm, RiskDecomposition, decompose_risk
from skcalib.guarantees.limit_bounds import LimitCheck
from skcalib.guarantees.monitor import CostMonitor
from skcalib.guarantees.scorer import make_bound_scorer
from skcalib.plot import (
    BoundsDisplay,
    CalibrationFunctionDisplay,
    CostBreakdownDisplay,
    CostMonitorDisplay,
    LimitCostDisplay,
)
from skcalib.theory.bound import CalibrationBound
from skcalib.theory.calibration import calibration_function
from skcalib.theory.code import simplex_code
from skcalib.theory.counterexamples import CalibrationCheck, check_calibration
from skcalib.theory.phi import Phi

__version__ = "0.2.0"

__all__ = [
    "BoundsDisplay",
    "CalibrationBound",
    "CalibrationCheck",
    "CalibrationFunctionDisplay",
    "CertifiedClassifier",
    "Challenger",
    "ConstrainedClassifier",
    "CostBreakdownDisplay",
    "CostMonitor",
    "CostMonitorDisplay",
    "CostSensitiveLLWClassifier",
    "ErrorTerm",
    "Limit",
    "LimitCheck",
    "LimitCostDisplay",
    "Phi",
    "PlugInCostClassifier",
    "RiskCertificate",
    "RiskDecomposition",
    "SimplexBoostingClassifier",
    "SimplexCodingClassifier",
    "SimplexEnsembleClassifier",
    "calibration_function",
    "certify",
    "certify_decisions",
    "check_calibration",
    "cross_validate_bounds",
    "decide",
    "decompose_risk",
    "expected_cost",
    "make_bound_scorer",
    "make_cost_scorer",
    "rows_needed",
    "savings_score",
    "simplex_code",
]
