import os

# Each worker keeps to its own cores, before BLAS counts them. Otherwise the threads and processes
# of two tests wait for each other, and the suite takes much longer.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) % len(cores) :: workers])

import matplotlib
import pytest

import siolib as sio
from siolib.base.arrays import generator, streams

matplotlib.use("agg")  # not through the environment, which the notebooks would inherit
pytest_plugins = ["results"]


def pytest_addoption(parser):
    purpose = "give every fit other random numbers, and keep the simulated data"
    parser.addoption("--shift-seeds", type=int, default=0, metavar="N", help=purpose)


def pytest_configure(config):
    """Chains differ between processors, so no test may pass by its seed alone."""
    if not (shift := config.getoption("--shift-seeds")):
        return

    def later_streams(seed, count):  # a generator that also simulates data advances as usual
        return streams(seed, shift + count)[shift:]

    def later_generator(seed):
        return generator(seed + shift if isinstance(seed, int) and seed >= 0 else seed)

    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for module in ("fits.bayes", "paper.metropolis", "paper.em"):
        patch.setattr(f"siolib.{module}.streams", later_streams)
    for module in ("fits.robust.fit", "fits.moments.fit", "paper.annealing"):
        patch.setattr(f"siolib.{module}.generator", later_generator)


@pytest.fixture
def unshifted(monkeypatch):
    """For a test that compares its fit with another process's, which --shift-seeds cannot reach."""
    monkeypatch.setattr("siolib.fits.bayes.streams", streams)


@pytest.fixture(scope="session")
def shoppers():
    return sio.read_decisions(sio.example("shoppers"))


@pytest.fixture(scope="session")
def post(shoppers):
    return sio.fit_posterior(shoppers, seed=0)


@pytest.fixture(scope="session")
def vmf_post(shoppers):
    return sio.fit_posterior(shoppers, family="vmf", seed=0)
