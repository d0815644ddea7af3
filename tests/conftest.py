import matplotlib
import pytest
from hypothesis import settings
from sklearn import config_context

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield
