"""The validation report."""

import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcalib import (
    CertifiedClassifier,
    Limit,
    PlugInCostClassifier,
    ValidationReport,
    certify,
    certify_decisions,
    cross_validate_bounds,
)
from tests.helpers import C, blobs, foreign_names
from tests.worlds.logs import Design
from tests.worlds.subgroups import constrained, draw

MODEL, (X, Y) = PlugInCostClassifier(cost_matrix=C).fit(*blobs()), blobs(900, 1)


class Page(HTMLParser):
    """Its tags, their attributes, its text, and the cells of each table row."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows, self.last = set(), [], "", [], ""
        self.feed(report.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self.rows += [[]] * (tag == "tr")
        self.last = tag

    def handle_data(self, data):
        self.text += data * (self.last != "style")
        if self.last in ("td", "th", "small") and data.strip():
            self.rows[-1].append(data.strip())


def test_it_shows_the_certificate_and_the_rows_behind_it(tmp_path):
    options = {"baseline": Y[::-1], "limits": Limit(action=1, at_most=0.1), "within": X[:, 0] > 0}
    report = ValidationReport.from_estimator(MODEL, X, Y, scenarios={"harsh": C**2}, **options)
    page, decisions = Page(report), MODEL.predict(X)
    assert report.certificate == certify(MODEL, X, Y, scenarios={"harsh": C**2}, **options)
    assert page.text.index("The rule misses its limit") < page.text.index("Mean cost on 900")
    for heading in ("Subgroups", "Predicted against", "Assumptions", "scikit-learn", "PlugInCost"):
        assert heading in page.text
    counts = pd.crosstab(Y, decisions).loc[0]
    part = f"{float(f'{counts[1] * C[0, 1] / 900:.2g}'):g}"
    assert ["0", str(counts[0]), str(counts[1]), part] in [row[:4] for row in page.rows]
    changed = (MODEL.predict_outcomes(X) @ C**2).argmin(axis=1) != decisions
    assert [row[-1] for row in page.rows if row[0] == "harsh"] == [f"{changed.mean():.1%}"]
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html
    assert report._repr_html_() in pickle.loads(pickle.dumps(report)).html
    assert not foreign_names(report)


@pytest.mark.parametrize("n_classes", [2, 15, 30])
def test_users_text_stays_text_and_nothing_comes_from_outside(n_classes):
    evil, figures = '<script>alert("é")</script><a href="//x">$\\x$', pyplot.get_fignums()
    names = np.array([f"{evil} {k}" for k in range(n_classes)])
    y = np.resize(names, 300)
    report = ValidationReport.from_predictions(
        y,
        np.roll(y, 1),
        title=evil,
        within=pd.Series(y, name=evil),
        baseline=names[0],
        limits=Limit(action=names[0], at_most=0.5),
        scenarios={evil: 1 - np.eye(n_classes)},
    )
    page = Page(report)
    assert not page.tags & {"script", "a", "link", "iframe"}
    assert all(value.startswith("data:") for name, value in page.attributes if name == "src")
    assert names[1] in page.text
    assert pyplot.get_fignums() == figures


def test_the_hash_follows_the_rows():
    def hash_of(X):
        return Page(ValidationReport.from_estimator(MODEL, X, Y)).rows[-4][1]

    assert hash_of(X) == hash_of(X.copy()) != hash_of(X + 1e-3 * np.eye(*X.shape))


def test_the_rows_that_chose_a_rule_show_its_own_certificate():
    X, y = draw(3, 6_000, 0)
    rule = constrained().fit(X, y)
    tested = X.iloc[rule.test_indices_[::-1]], y[rule.test_indices_[::-1]]
    report = ValidationReport.from_estimator(rule, *tested)
    assert report.certificate is rule.certificate_
    assert "Price of the limits" in Page(report).text
    with pytest.raises(ValueError, match="cannot certify it afresh"):
        ValidationReport.from_estimator(rule, *tested, confidence=0.8)
    with pytest.raises(ValueError, match="training data"):
        ValidationReport.from_estimator(rule, X, y)
    with pytest.raises(ValueError, match="does not cost what its certificate says"):
        ValidationReport.from_estimator(rule, *tested, groups=np.cumsum(tested[1]))
    fresh = ValidationReport.from_estimator(rule, *draw(3, 3_000, 1)).certificate
    assert (fresh.n_candidates, len(fresh.limits[0].subgroups)) == (1, 3)


def test_a_certified_model_keeps_its_baseline_on_its_own_rows():
    model = CertifiedClassifier(MODEL, baseline=2).fit(X, Y)
    report = ValidationReport.from_estimator(model, X[model.test_indices_], Y[model.test_indices_])
    assert "always choosing 2" in Page(report).text


def test_a_log_and_a_table_with_holes_are_covered():
    design = Design(gap=0.3)
    model, (X, log, _) = (
        PlugInCostClassifier().fit(*Design().draw(900, 1)[:2]),
        design.draw(3_000, 0),
    )
    text = Page(ValidationReport.from_estimator(model, X, log, max_cost=1)).text
    assert "could never have tried" in text and "Where the cost comes from" not in text
    table = np.where(np.eye(900, 3, dtype=bool), np.nan, C[Y] - 4)
    stated = {"cost_matrix": "precomputed", "min_cost": -4, "max_cost": 8}
    text = Page(ValidationReport.from_predictions(table, Y, **stated)).text
    assert "a profit of at least" in text and "nan" not in text.split()


def test_a_rule_in_a_pipeline_is_checked_in_the_column_that_it_reads():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.integers(2, size=900), X, X[:, 0] > 0]
    limit = Limit(action=1, at_most=0.9, within=0)
    rule = CertifiedClassifier(MODEL, limits=limit, baseline=1, scenarios={"harsh": C**2})
    model = make_pipeline(FunctionTransformer(np.fliplr), rule).fit(rows[:500], Y[:500])
    report = ValidationReport.from_estimator(model, rows[500:], Y[500:])
    for found in (report.certificate, certify(model, rows[500:], Y[500:])):
        assert found.limits[0].subgroups[1].n_rows == rows[500:, -1].sum()
        assert list(found.scenarios) == ["harsh"]
    assert report.certificate.baseline == "always choosing 1"
    assert ["2", *(f"{cost:g}" for cost in C[2] ** 2)] in Page(report).rows


def test_cross_validation_checks_a_rule_s_own_limits():
    rule = CertifiedClassifier(MODEL, limits=Limit(action=1, at_most=0.001))
    assert not cross_validate_bounds(rule, X, Y, cv=2).limits_hold.any()


@pytest.mark.parametrize("name", ["SelectKBest", "GridSearchCV"])
def test_rows_whose_labels_an_outer_step_saw_are_not_held_out(name):
    rule = CertifiedClassifier(MODEL)
    search = GridSearchCV(rule, {"random_state": [0, 1]}, cv=2)
    model = (search if name == "GridSearchCV" else make_pipeline(SelectKBest(k=1), rule)).fit(X, Y)
    rows = getattr(model, "best_estimator_", rule).test_indices_
    with pytest.raises(ValueError, match=f"{name} learnt from the labels"):
        ValidationReport.from_estimator(model, X[rows], Y[rows])


def test_a_new_question_on_the_last_rows_keeps_their_assumption():
    rule = CertifiedClassifier(MODEL, shuffle=False).fit(X, Y)
    rows = rule.test_indices_
    report = ValidationReport.from_estimator(rule, X[rows], Y[rows], baseline=0)
    assert "the future will be like that period" in Page(report).text


def test_a_limit_met_in_all_subgroups_quotes_the_loosest_bound():
    decisions, within = np.r_[np.arange(3000) < 300, [0] * 15], np.arange(3015) >= 3000
    limit = Limit(action=1, at_most=0.2)
    [check] = certify_decisions(decisions, decisions, limits=limit, within=within).limits
    assert str(check).endswith("The true rate is at most 18.2%.")
