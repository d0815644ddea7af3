"""Cost-sensitive multiclass classification, with guarantees on its cost."""

from skcalib import migrations
from skcalib.costs.log import LoggedCosts
from skcalib.decisions.decide import decide
from skcalib.decisions.explore import explore
from skcalib.decisions.limit import Limit
from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.certified import CertifiedClassifier
from skcalib.estimators.challenger import Challenger
from skcalib.estimators.constrained import ConstrainedClassifier
from skcalib.estimators.ensemble import SimplexEnsembleClassifier
from skcalib.estimators.llw import CostSensitiveLLWClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.estimators.simplex import SimplexCodingClassifier
from skcalib.export.export import to_onnx
from skcalib.guarantees.certify import certify, certify_decisions
from skcalib.guarantees.confidence.planning import rows_needed
from skcalib.guarantees.cross_validation import cross_validate_bounds
from skcalib.guarantees.decomposition import ErrorTerm, RiskDecomposition, decompose_risk
from skcalib.guarantees.limits.check import LimitCheck
from skcalib.guarantees.monitoring.monitor import CostMonitor
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.guarantees.scorer import BoundScorer, make_bound_scorer
from skcalib.metrics.functions import expected_cost, savings_score
from skcalib.metrics.scorer import CostScorer, make_cost_scorer
from skcalib.plot import (
    BoundsDisplay,
    CalibrationFunctionDisplay,
    CostBreakdownDisplay,
    CostMonitorDisplay,
    LimitCostDisplay,
)
from skcalib.report.report import ValidationReport
from skcalib.theory.bound import CalibrationBound
from skcalib.theory.calibration import calibration_function
from skcalib.theory.code import simplex_code
from skcalib.theory.counterexamples import CalibrationCheck, check_calibration
from skcalib.theory.phi import Phi

__version__ = "0.3.0"

__all__ = [
    "BoundScorer",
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
    "CostScorer",
    "CostSensitiveLLWClassifier",
    "ErrorTerm",
    "Limit",
    "LimitCheck",
    "LimitCostDisplay",
    "LoggedCosts",
    "Phi",
    "PlugInCostClassifier",
    "RiskCertificate",
    "RiskDecomposition",
    "SimplexBoostingClassifier",
    "SimplexCodingClassifier",
    "SimplexEnsembleClassifier",
    "ValidationReport",
    "calibration_function",
    "certify",
    "certify_decisions",
    "check_calibration",
    "cross_validate_bounds",
    "decide",
    "decompose_risk",
    "expected_cost",
    "explore",
    "make_bound_scorer",
    "make_cost_scorer",
    "rows_needed",
    "savings_score",
    "simplex_code",
    "to_onnx",
]

# Stored files name a class by its module, and this one never moves.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
migrations.install(globals())
