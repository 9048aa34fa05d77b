"""The von Mises-Fisher law and the scalar laws of the sampler, against mpmath and scipy."""

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

from siolib import vmf
from siolib.hidden import move
from siolib.models.vmf import parameters
from siolib.sampling import truncated_normal


@pytest.mark.parametrize("n", [2, 3, 25, 101, 103, 200, 500, 1000])
@pytest.mark.parametrize("kappa", [1e-6, 0.01, 10.0, 49.0, 51.0, 800.0, 1e5, 1e10])
def test_the_normaliser_and_the_mean_length(n, kappa):
    with mpmath.workdps(40):
        nu, k = mpmath.mpf(n) / 2 - 1, mpmath.mpf(kappa)
        bessel, above = (mpmath.besseli(order, k, maxterms=10**6) for order in (nu, nu + 1))
        peak = nu * mpmath.log(k) - n * mpmath.log(2 * mpmath.pi) / 2 - mpmath.log(bessel) + k
    assert vmf.log_peak(n, kappa) == pytest.approx(float(peak), rel=1e-13, abs=1e-12)
    assert vmf.mean_length(n, kappa) == pytest.approx(float(above / bessel), rel=1e-11)


@pytest.mark.parametrize(("n", "kappa"), [(2, 0.5), (3, 5.0), (25, 5.0), (10, 500.0)])
@pytest.mark.parametrize("how", ["sample", "move_mu"])
def test_draws_match_scipy(n, kappa, how):
    rng = np.random.default_rng(1)
    mu, other = stats.uniform_direction(n).rvs(2, random_state=rng)
    theirs, ours = stats.vonmises_fisher(mu, kappa).rvs((2, 5000), random_state=rng)
    if how == "sample":
        ours = vmf.sample(rng, mu, kappa, 5000)
    else:  # a step from the law stays in the law
        for row in ours:
            parameters.move_mu(rng, row, mu, kappa)
    for axis in (mu, other):
        assert stats.ks_2samp(ours @ axis, theirs @ axis).pvalue > 1e-3


@pytest.mark.parametrize(
    ("low", "high"),
    [(-1, np.inf), (0.1, np.inf), (3, np.inf), (40, np.inf), (-0.3, 0.5), (2, 2.2), (-9, -2)],
)
def test_truncated_normal(low, high):
    rng = np.random.default_rng(2)
    draws = [truncated_normal.normal_between(rng, float(low), float(high)) for _ in range(4000)]
    assert stats.kstest(draws, stats.truncnorm(low, high).cdf).pvalue > 1e-3
    assert truncated_normal.exact_tail(float(low))[0] == pytest.approx(stats.norm.logsf(low))


@pytest.mark.parametrize(("n", "rho"), [(2, 0.0), (3, 4.0), (25, 1.0)])
def test_radius(n, rho):
    rng, s, r = np.random.default_rng(3), rho + n - 1, np.linspace(0, 8, 8001)
    area = integrate.cumulative_trapezoid(r ** (n - 1) * np.exp(rho * r - s * r**2 / 2), initial=0)
    draws = [move.radius(rng, n, s) for _ in range(4000)]
    assert stats.kstest(draws, lambda x: np.interp(x, r, area / area[-1])).pvalue > 1e-3
