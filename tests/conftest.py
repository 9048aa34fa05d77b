import matplotlib
import pytest

import siolib as sio

matplotlib.use("agg")  # not through the environment, which the notebooks would inherit


@pytest.fixture(scope="session")
def shoppers():
    return sio.read_decisions(sio.example("shoppers"))


@pytest.fixture(scope="session")
def post(shoppers):
    return sio.fit_posterior(shoppers, seed=0)
