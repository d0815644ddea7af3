"""What any release stored opens, whole."""

import lzma
import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone

from skcalib import CostSensitiveLLWClassifier, certify
from skcalib.data.hashing import row_hashes
from skcalib.utils import formats
from tests.helpers import blobs
from tests.stored.write import N_TRAIN, alarm_row, hashed_inputs, parts, scores_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
FILES = {
    path.name.partition(".")[0]: pickle.loads(lzma.decompress(path.read_bytes()))
    for path in sorted((Path(__file__).parent / "stored").glob("*.xz"))
}
CASES = {f"{f} {name}": case for f, held in FILES.items() for name, case in held["models"].items()}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@every_case
def test_a_stored_model_decides_as_it_did_and_can_be_stored_again(case):
    opened, (train, new), y = pickle.loads(case["model"]), parts(case["X"]), case["y"]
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


@every_case
def test_a_stored_certificate_keeps_every_field(case):
    certificate = pickle.loads(case["certificate"])
    assert case["fields"].items() <= certificate.to_dict().items()
    assert "at most" in str(certificate)


@pytest.mark.parametrize("held", FILES.values(), ids=FILES)
def test_row_hashes_never_change(held):
    assert [row_hashes(X).tolist() for X in hashed_inputs()] == held["row_hashes"][:2]


def test_todays_format_has_its_fixture_and_its_monitor_carries_on():
    held = FILES[f"format_{formats.FORMAT}"]
    assert alarm_row(pickle.loads(held["monitor"])) == held["later"] > 27


def test_a_newer_format_is_refused_before_its_state_is_read(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(formats, "FORMAT", formats.FORMAT + 1)
        stored = pickle.dumps(CostSensitiveLLWClassifier().fit(*blobs()), protocol=2)
    with pytest.raises(ValueError, match="newer skcalib"):
        pickle.loads(stored.replace(b"skcalib.theory.bound", b"skcalib.theory.later"))
