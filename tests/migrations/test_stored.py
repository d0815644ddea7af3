"""What any release stored opens, whole."""

import lzma
import os
import pickle
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone

from skcalib import CostSensitiveLLWClassifier, certify
from skcalib.data.hashing import row_hashes
from skcalib.decisions.pricing import with_minimum_apart
from skcalib.utils import formats
from tests.helpers import blobs, foreign_names
from tests.stored.write import N_TRAIN, alarm_row, hashed_inputs, parts, scores_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
# CI adds a file that this checkout wrote on the oldest supported libraries.
PATHS = [
    *sorted((Path(__file__).parents[1] / "stored").glob("*.xz")),
    *map(Path, os.environ.get("SKCALIB_STORED", "").split()),
]
FILES = {
    path.name.partition(".")[0]: pickle.loads(lzma.decompress(path.read_bytes())) for path in PATHS
}
CASES = {f"{f} {name}": case for f, held in FILES.items() for name, case in held["models"].items()}
FORMAT_1_VERSIONS = {"scikit-learn": "1.9", "scipy": "1.17"}
LATER = {name: held for name, held in FILES.items() if name != "format_1"}


def keeps(now, then):
    """Whether every old field is there with its value, at any depth."""
    if isinstance(then, dict):
        return all(keeps(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return all(keeps(*pair) for pair in zip(now, then, strict=True))
    return now == then


def openable(*names):
    """Those cases. One that embeds another library's object may fail on its later releases."""
    marks = {}
    for name in names:
        then = FILES[name.split()[0]].get("versions", FORMAT_1_VERSIONS)
        model = CASES[name]["model"]
        is_foreign = any(
            marker in model and version(library).split(".")[:2] != then[library].split(".")[:2]
            for library, marker in [("scikit-learn", b"sklearn."), ("scipy", b"BSpline")]
        )
        marks[name] = pytest.mark.xfail(
            is_foreign,
            reason="It embeds another library's object.",
            raises=(TypeError, AttributeError, ImportError),
        )
    return [pytest.param(CASES[name], id=name, marks=marks[name]) for name in names]


@pytest.mark.parametrize("case", openable(*CASES))
def test_a_stored_model_decides_as_it_did_and_can_be_stored_again(case):
    opened, (train, new), y = pickle.loads(case["model"]), parts(case["X"]), case["y"]
    assert not foreign_names(opened, clone(opened))
    for model in (opened, pickle.loads(pickle.dumps(opened))):
        assert all(hasattr(model, name) for name in case["attributes"])
        assert_allclose(scores_of(model, new), case["scores"], atol=1e-6)
        assert_array_equal(model.predict(new), case["decisions"])
        for method, estimates in case.get("estimates", {}).items():
            assert_allclose(getattr(model, method)(new), estimates, atol=1e-6)
        risk = certify(model, new, y[N_TRAIN:], allow_overlap=True).risk
        assert risk == pytest.approx(case["fields"]["risk"])
        with pytest.raises(ValueError, match="training data"):
            certify(model, train, y[:N_TRAIN])
    if not hasattr(opened, "best_estimator_"):  # A search scores by a bound, which may tighten.
        assert opened.score(new, y[N_TRAIN:]) == pytest.approx(case["score"])
    assert type(clone(opened)) is type(opened)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_stored_certificate_keeps_every_field(case):
    certificate = pickle.loads(case["certificate"])
    assert keeps(certificate.to_dict(), case["fields"])
    assert "at most" in str(certificate)
    assert not foreign_names(certificate)


@pytest.mark.parametrize("held", LATER.values(), ids=LATER)
def test_stored_records_and_scorers_give_what_they_gave(held):
    for file, fields in held["records"].values():
        assert keeps(pickle.loads(file).to_dict(), fields)
        assert repr(pickle.loads(file))
    for file, score in held["scorers"].values():
        assert pickle.loads(file)(*pickle.loads(held["scored"])) == pytest.approx(score)
        assert not foreign_names(pickle.loads(file))


def test_a_stored_report_is_the_same_page():
    file, page = FILES["format_3"]["report"]
    assert pickle.loads(file).html == page


@pytest.mark.parametrize("held", FILES.values(), ids=FILES)
def test_row_hashes_never_change(held):
    assert [row_hashes(X).tolist() for X in hashed_inputs()] == held["row_hashes"][:2]


def test_a_stored_plug_in_rule_breaks_ties_as_it_did():
    case = CASES["format_2 plug_in"]
    model, X = pickle.loads(case["model"]), case["X"]
    unrounded = model.predict_outcomes(X) @ with_minimum_apart(model.cost_matrix_)
    assert_array_equal(model.predict_costs(X, shifted=True), unrounded[:, :-1])


def test_every_format_has_its_fixture():
    assert {f"format_{number}" for number in range(1, formats.FORMAT + 1)} <= set(FILES)


def test_an_old_file_opens_in_a_process_that_has_not_imported_skcalib():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).classes_)"
    subprocess.run(
        [sys.executable, "-c", script], input=CASES["format_2 ensemble"]["model"], check=True
    )
    for old_name in ("skcalib.plug_in.readout", "skcalib.costs.metrics"):
        subprocess.run([sys.executable, "-c", f"__import__('{old_name}')"], check=True)


@pytest.mark.parametrize("held", LATER.values(), ids=LATER)
def test_a_stored_monitor_carries_on(held):
    assert alarm_row(pickle.loads(held["monitor"])) == held["later"] > 27


def test_a_newer_format_is_refused_before_its_state_is_read(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(formats, "FORMAT", formats.FORMAT + 1)
        stored = pickle.dumps(CostSensitiveLLWClassifier().fit(*blobs()), protocol=2)
    with pytest.raises(ValueError, match="newer skcalib"):
        pickle.loads(stored.replace(b"CalibrationBound", b"CalibrationLater"))
