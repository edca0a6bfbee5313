import os

import pytest
import torch

from qspeech_core._plugins import registry

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores, and OpenMP threads that wait for each other crawl.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    """Keep the tests' caches and journals out of the user's own."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(QSPEECH_CACHE=str(home / "cache"), XDG_STATE_HOME=str(home / "state"))
    os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def clean_registry():
    registry.cache_clear()
    yield
    registry.cache_clear()
