import os

import matplotlib
import pytest
from hypothesis import settings
from sklearn import config_context

# The workers inherit this. Each has a core, and test_threads.py covers more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield
