"""One page that a reviewer can read and file."""

import platform
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from skcalib.data.hashing import row_hashes
from skcalib.decisions.pricing import expected_costs
from skcalib.estimates.sources import costs_of, outcome_model
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.logged import LoggedEvidence
from skcalib.guarantees.observe import observe, observe_decisions
from skcalib.guarantees.options import Options, is_column, refuse_subgroups
from skcalib.guarantees.reporting.assembly import make_certificate
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.inputs.labels import positions
from skcalib.inputs.tables import read_mask
from skcalib.models.layers import learns_before, needs_fitting, unwrap
from skcalib.models.protocols import HoldsOut, PredictsCosts
from skcalib.models.running import own_costs
from skcalib.report import findings, tables
from skcalib.report.markup import Markup, document, fragment, table, tag
from skcalib.utils.formats import Stored

_TITLE = "Validation report"
#: What a wrapper was told to certify, and a report on it takes unless told otherwise.
_INHERITED = ("confidence", "min_cost", "max_cost", "max_weight")
#: What describes the rows, and so may come beside a certificate that is reused.
_OF_ROWS = {"within", "costs", "groups", "sample_weight", "available"}


class ValidationReport(Stored):
    """A certificate and the tables behind it, as one HTML page for a reader without statistics.

    Build it with `from_estimator` or `from_predictions`; a notebook shows it. The page has no
    scripts or outside links, and holds counts but no rows. It needs the `plot` extra.

    Attributes
    ----------
    certificate : RiskCertificate
        The bounds that it reports.
    title : str
        Its heading.
    html : str
        The whole page.
    """

    def __init__(self, certificate: RiskCertificate, title: str, body: str) -> None:
        self.certificate = certificate
        self.title = title
        self._body = body

    @classmethod
    def from_estimator(
        cls, model: Any, X: Any, y: Any, *, title: str = _TITLE, **certify_options: Any
    ) -> Self:
        """Certify a fitted model on held-out rows, and report on it.

        A `ConstrainedClassifier` or `CertifiedClassifier` brings its own limits and scenarios. On
        the rows of its `test_indices_`, the report shows its `certificate_`.

        Parameters
        ----------
        model, X, y
            As in `certify`.
        title : str, default="Validation report"
            The heading.
        **certify_options
            Options of `certify`, such as `baseline`, `limits`, `within` and `scenarios`; and
            `available`, the mask that `predict` needs.

        Returns
        -------
        ValidationReport
            The report.
        """
        wrapper, features = unwrap(model, X, until=HoldsOut)
        given, certificate, order = dict(certify_options), None, {}
        if isinstance(wrapper, HoldsOut):
            if wrapper.held_out(features, y):
                certificate = _own_certificate(model, wrapper, given.keys() - _OF_ROWS)
                order = {k: v for k, v in wrapper.certificate_.assumptions.items() if k == "order"}
                given["allow_overlap"] = True
            stated = {name: getattr(wrapper, name) for name in _INHERITED}
            given = stated | _own_baseline(wrapper.baseline, features is X) | given
        if given.get("available") is not None:
            given["available"] = read_mask(given["available"], model.classes_, X)
        options = Options(**given)
        refuse_subgroups(options.groups)
        evidence = observe(model, X, y, options)
        if certificate is not None:
            _check_same_cost(certificate, evidence)
        else:
            certificate = make_certificate(evidence, options)
            certificate = replace(certificate, assumptions=certificate.assumptions | order)
        predicted, changes = _predicted(model, X, evidence), _changes(model, X, evidence)
        facts = [("Model", repr(model)), *_provenance(evidence, row_hashes(X))]
        return cls._of(certificate, evidence, y, title, predicted, changes, facts)

    @classmethod
    def from_predictions(
        cls, y: Any, decisions: Any, *, title: str = _TITLE, **certify_options: Any
    ) -> Self:
        """Report on decisions from any source; the arguments are those of `certify_decisions`."""
        options = Options(**certify_options)
        evidence = observe_decisions(y, decisions, options)
        certificate = make_certificate(evidence, options)
        return cls._of(certificate, evidence, y, title, None, {}, _provenance(evidence))

    @property
    def html(self) -> str:
        return document(self.title, self._body)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page to a file, in UTF-8."""
        Path(path).write_bytes(self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        return self._body

    def __repr__(self) -> str:
        return f"{self.title}\n{self.certificate}"

    @classmethod
    def _of(
        cls,
        certificate: RiskCertificate,
        evidence: Evidence,
        y: Any,
        title: str,
        predicted: np.ndarray | None,
        changes: dict[str, float],
        facts: list[tuple[str, str]],
    ) -> Self:
        under_costs = findings.scenarios(certificate, changes)
        sections: list[Markup] = [
            tag("h1", title),
            *findings.verdict(certificate),
            *findings.cost(certificate),
            *([] if certificate.scenarios else under_costs),
            *findings.limits(certificate),
            *tables.decisions(evidence),
            *tables.confusion(evidence, y),
            *tables.subgroups(evidence, certificate),
            *(under_costs if certificate.scenarios else []),
            *tables.forecast(evidence, predicted),
            *tables.prices(evidence),
            *findings.assumptions(certificate),
            tag("h2", "Provenance"),
            table([], facts, "prose"),
        ]
        return cls(certificate, title, fragment(*sections)[:])


def _own_certificate(model: Any, wrapper: HoldsOut, asked: set[str]) -> RiskCertificate | None:
    """For a wrapper's held-out rows: its certificate, or None if they may certify it afresh."""
    if learner := learns_before(model, wrapper):
        raise ValueError(
            f"{learner} learnt from the labels of these rows, so they are not held out and the "
            f"certificate_ is void. Put it inside {type(wrapper).__name__}, or report on new rows."
        )
    if asked and wrapper.certificate_.unlimited_risk is not None:
        raise ValueError(
            f"These rows chose the rule, so they cannot certify it afresh, with {sorted(asked)}. "
            "Give those to ConstrainedClassifier before fitting, or report on other rows."
        )
    return None if asked else wrapper.certificate_


def _own_baseline(baseline: Any, has_same_x: bool) -> dict[str, Any]:
    """A wrapper's baseline as an option, if it can decide on these rows."""
    decides = has_same_x and not (is_column(baseline) or needs_fitting(baseline))
    return {"baseline": baseline} if decides or np.isscalar(baseline) else {}


def _check_same_cost(certificate: RiskCertificate, evidence: Evidence) -> None:
    """Tables of other decisions or weights would contradict the certificate above them."""
    is_same = np.isclose(evidence.mean_cost(evidence.columns), certificate.risk)
    if not (is_same or isinstance(evidence, LoggedEvidence)):
        raise ValueError(
            "On these rows the rule does not cost what its certificate says. Pass the costs, "
            "groups, sample_weight and available that fit had, for the rows of test_indices_."
        )


def _predicted(model: Any, X: Any, evidence: Evidence) -> np.ndarray | None:
    """The model's expected costs, if those are of the costs that it is judged by."""
    estimator = unwrap(model)[0]
    if (own := own_costs(estimator)) is None or not isinstance(estimator, PredictsCosts):
        return None
    keys = ("kind", "matrix", "formula", "actions")
    ours, judged = ([spec.to_dict().get(key) for key in keys] for spec in (own, evidence.spec))
    return costs_of(model, X, evidence.spec, shifted=False) if ours == judged else None


def _changes(model: Any, X: Any, evidence: Evidence) -> dict[str, float]:
    """For each scenario, the share of rows on which it makes another action the cheapest."""
    specs = [evidence.spec, *(each.spec for each in evidence.scenarios.values())]
    estimator = outcome_model(model)
    if not evidence.scenarios or estimator is None or any(spec.matrix is None for spec in specs):
        return {}
    chances, cheapest = estimator.predict_outcomes(unwrap(model, X)[1]), []
    for spec in specs:
        assert spec.matrix is not None and spec.outcomes is not None
        if ((rows := positions(estimator.outcomes_, spec.outcomes)) < 0).any():
            return {}
        costs = expected_costs(chances, spec.matrix[rows])
        cheapest.append(np.where(evidence.table == np.inf, np.inf, costs).argmin(axis=1))
    shares = (evidence.sample.mean(1.0 * (each != cheapest[0])) for each in cheapest[1:])
    return dict(zip(evidence.scenarios, shares, strict=True))


def _provenance(evidence: Evidence, *hashes: np.ndarray) -> list[tuple[str, str]]:
    rows = np.column_stack([*hashes, row_hashes(np.c_[evidence.table, evidence.columns])])
    libraries = (f"{name} {version(name)}" for name in ("skcalib", "scikit-learn", "numpy"))
    return [
        ("Rows tested", f"{len(rows):,}"),
        ("Hash of the rows, their costs and the decisions", sha256(rows.astype("<u8")).hexdigest()),
        ("Statistical method, for specialists", evidence.sample.method),
        ("Software", f"{', '.join(libraries)}, Python {platform.python_version()}"),
        ("Written", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
    ]
