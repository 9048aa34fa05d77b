# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: kernelspec,jupytext,-jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why not simply maximise the likelihood?
#
# Someone solves linear programs, $\max c \cdot x$, each time with a new hidden objective $c$. We
# see the constraints and the decision $x$. Decision $t$ is optimal under the objectives in a cone
# $\mathcal C_t$, so it tells us that its $c$ lay in that cone, and no more.
#
# With two items, an objective is a point $c = (\cos\psi, \sin\psi)$ on the circle. Its law is von
# Mises-Fisher, with a mean direction $\mu = (\cos\phi, \sin\phi)$ and a concentration $\kappa$:
#
# $$f(\psi) = \frac{\exp(\kappa \cos(\psi - \phi))}{2 \pi I_0(\kappa)}.$$
#
# The Bessel function $I_0$ makes this integrate to one. The *likelihood* $L(\phi, \kappa)$ is the
# product of the cones' probabilities, and the usual way to estimate $\mu$ would be to climb it.
# Proposition 2 of the paper warns that it can have a false peak, arbitrarily far below the true
# one. We rebuild that example, check its algebra, and see what falls into the trap.

# %% tags=["parameters"]
kappa = 5.0
starts = 36  # full: 180
draws = 10000
seed = 0
figures = ""

# %%
import warnings

import numpy as np
import pandas as pd
import sympy as sp
from scipy.optimize import brentq, minimize_scalar
from scipy.special import i0

import siolib as sio
from siolib import plots

warnings.simplefilter("ignore", sio.SiolibWarning)  # we read the diagnostics ourselves

# %% [markdown]
# ## Two decisions, and Figure 2
#
# The paper's cones are two half circles: $\psi$ from $-45°$ to $135°$, and from $-135°$ to $45°$.
# Real programs produce them. Within the unit square, let the feasible set be the segment
# $x_1 - x_2 = 1/2$, and then the segment $x_1 + x_2 = 1$. Choosing the right-hand end of the first
# says that $c_1 + c_2 \ge 0$, and of the second that $c_1 - c_2 \ge 0$.

# %%
segments = sio.LinearPrograms(A_eq=[[[1, -1]], [[1, 1]]], b_eq=[[0.5], [1]], bounds=(0, 1))
data = sio.Decisions(segments, [[1, 0.5], [1, 0]])
degrees = np.arange(-89.75, 270, 0.5)
angles = np.radians(degrees)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
inside = np.array([data.explained_by(c) for c in circle])
assert np.array_equal(inside, np.cos(angles[:, None] - np.radians([45, -45])) > 0)

# %% [markdown]
# The second cone mirrors the first, so the likelihood is the paper's equation (10):
#
# $$L(\phi, \kappa) = \frac{G(\phi)\, G(-\phi)}{4 \pi^2 I_0(\kappa)^2}, \qquad
#   G(\phi) = \int_{-\pi/4}^{3\pi/4} \exp(\kappa \cos(\psi + \phi))\, d\psi.$$
#
# We integrate by Gauss's rule, and compare with a plain sum over the cones of the two decisions.

# %%
nodes, weights = np.polynomial.legendre.leggauss(100)


def G(phi, kappa):
    psi = np.pi / 4 + np.pi / 2 * nodes
    return np.exp(kappa * np.cos(np.add.outer(phi, psi))) @ weights * np.pi / 2


def L(phi, kappa):
    return G(phi, kappa) * G(-phi, kappa) / (2 * np.pi * i0(kappa)) ** 2


density = np.exp(kappa * circle @ circle.T)
summed = np.prod(density @ inside / density.sum(axis=1, keepdims=True), axis=1)
assert np.allclose(summed, L(angles, kappa), rtol=1e-3, atol=0)

# %%
figure, (left, right) = plots.panels(2, width_ratios=[2, 3])
for t, radius in enumerate([1.0, 1.12]):
    left.plot(*np.where(inside[:, [t]], radius * circle, np.nan).T, lw=3, label=f"Cone {t + 1}")
for end, name in ((0.9, "True peak"), (-0.9, "False peak")):
    left.annotate("", (end, 0), (0, 0), arrowprops={"arrowstyle": "->"})
    left.text(end / 2, 0.08, name, ha="center", size="small")
left.set(aspect="equal", xlabel="$c_1$", ylabel="$c_2$", xlim=(-1.3, 1.3), ylim=(-1.3, 1.6))
left.legend(frameon=False, ncols=2, loc="upper center")
for k, style in ((1, ":"), (5, "-."), (10, "--"), (20, "-")):
    right.plot(degrees, np.log(L(angles, k)), style, color=plots.GREY, label=f"κ = {k}")
    assert abs(degrees[L(angles, k).argmax()]) < 0.5
right.set(xlabel="Direction of μ, in degrees", ylabel="log L", xticks=range(-90, 271, 90))
right.legend(frameon=False)
plots.show(figure, figures, "figure_2")

# %% [markdown]
# The direction $\mu = (1, 0)$, at 0 degrees, lies in both cones and is the best. Its opposite lies
# in neither, and yet for a large $\kappa$ it is a peak too. Turning from there towards one cone
# gains less than is lost by turning away from the other.
#
# ## Equations (10) to (12): slope and curvature
#
# A peak has a slope of zero and a negative curvature. To differentiate $G$, sympy needs only an
# antiderivative $F$ of $\exp(\kappa \cos\psi)$. We leave out the constant $4 \pi^2 I_0^2$. The
# paper's slope, with $e(\psi) = \exp(\kappa \cos\psi)$, is
#
# $$\big(e(-\tfrac\pi4 - \phi) - e(\tfrac{3\pi}4 - \phi)\big)\, G(\phi)
#   - \big(e(-\tfrac\pi4 + \phi) - e(\tfrac{3\pi}4 + \phi)\big)\, G(-\phi).$$

# %%
φ, κ = sp.symbols("phi kappa", real=True)
low, high = -sp.pi / 4, 3 * sp.pi / 4


class F(sp.Function):
    def fdiff(self, argindex=1):
        return sp.exp(κ * sp.cos(self.args[0]))


ahead, behind = (F(high + turn) - F(low + turn) for turn in (φ, -φ))  # G(φ) and G(-φ)
slope = sp.diff(ahead * behind, φ)
printed_slope = (F(low - φ).fdiff() - F(high - φ).fdiff()) * ahead
printed_slope -= (F(low + φ).fdiff() - F(high + φ).fdiff()) * behind
assert sp.simplify(slope - printed_slope) == 0

# %% [markdown]
# The slope is as printed. For the curvature, write $s = \kappa / \sqrt2$. Equations (11) and (12)
# are the following with $a = \sqrt2$:
#
# $$\phi = 0: \quad -2a \cosh(s)\, G(0) - 8 \sinh^2(s), \qquad\qquad
#   \phi = \pi: \quad 2a \cosh(s)\, G(\pi) - 8 \sinh^2(s).$$
#
# We let sympy solve for $a$, after checking that the slope vanishes at both points.

# %%
a, g = sp.symbols("a G")
s = κ / sp.sqrt(2)
forms = {
    0: -2 * a * sp.cosh(s) * g - 8 * sp.sinh(s) ** 2,
    sp.pi: 2 * a * sp.cosh(s) * g - 8 * sp.sinh(s) ** 2,
}
for point, form in forms.items():
    # G has period 2π, so G(φ) and G(-φ) are one number at these points.
    same = {F(high + turn): F(low + turn) + g for turn in (point, -point)}
    assert sp.simplify(slope.subs(φ, point).subs(same)) == 0
    difference = sp.diff(slope, φ).subs(φ, point).subs(same) - form
    (factor,) = sp.solve(sp.expand(difference.rewrite(sp.exp)), a)
    assert sp.simplify(factor - sp.sqrt(2) * κ) == 0
    print(f"At φ = {point}, a = {sp.simplify(factor)}")

# %% [markdown]
# So $a$ should be $\sqrt2\, \kappa$: the printed forms have lost a factor $\kappa$ from the chain
# rule. Finite differences of $L$, which use none of this algebra, agree.


# %%
def curvature(point, kappa, corrected=True):
    values = {κ: kappa, g: G(float(point), kappa), a: 2**0.5 * (kappa if corrected else 1)}
    return float(forms[point].subs(values)) / (2 * np.pi * i0(kappa)) ** 2


def three_ways(point, kappa, h=1e-3):
    measured = np.diff(L(float(point) + np.array([-h, 0, h]), kappa), 2).item() / h**2
    return measured, curvature(point, kappa), curvature(point, kappa, corrected=False)


cases = {(str(point), k): three_ways(point, k) for point in forms for k in (0.5, 2, 5)}
table = pd.DataFrame(cases, index=["Finite difference", "Corrected", "Printed"]).T
assert np.allclose(table["Corrected"], table["Finite difference"], rtol=1e-3, atol=0)
assert not np.isclose(table["Printed"], table["Finite difference"], rtol=0.1, atol=0).any()
table.rename_axis(["φ", "κ"]).round(4)

# %% [markdown]
# ## When does the false peak appear?
#
# It appears where the curvature at $\phi = \pi$ turns negative. At $\kappa = 2$, in the table, the
# printed form already has that sign and the true curvature does not.


# %%
def peaks(kappa):
    height = L(angles + np.radians(0.25), kappa)  # a grid through 0 and π
    return np.sum((height > np.roll(height, 1)) & (height > np.roll(height, -1)))


threshold = brentq(lambda k: curvature(sp.pi, k), 0.5, 10)
as_printed = brentq(lambda k: curvature(sp.pi, k, corrected=False), 0.5, 10)
assert peaks(as_printed + 0.01) == peaks(threshold - 0.01) == 1
assert all(peaks(k) == 2 for k in np.geomspace(threshold + 0.01, 40, 20))
print(f"The false peak appears at κ = {threshold:.5f}. As printed, it would at {as_printed:.5f}.")

# %% [markdown]
# The missing factor also touches the proof. That divides the expression at $\phi = \pi$ by
# $\exp(\sqrt2\, \kappa)$, and finds the limit $-2$. With the factor restored, the two terms cancel
# and the limit is 0. The conclusion survives, because the ratio approaches 0 from below, as
# $-2\sqrt2 / \kappa$.

# %%
large = np.array([10, 30, 100, 300])
scale = (2 * np.pi * i0(large)) ** 2 / np.exp(2**0.5 * large)
printed, corrected = (scale * [curvature(sp.pi, k, fix) for k in large] for fix in (False, True))
assert abs(printed[-1] + 2) < 0.01
assert np.all(corrected < 0)
assert abs(corrected[-1] * large[-1] + 2 * 2**0.5) < 0.1
ratios = {"Printed": printed, "Corrected": corrected, "−2√2 / κ": -2 * 2**0.5 / large}
pd.DataFrame(ratios, index=pd.Index(large, name="κ")).round(3)

# %% [markdown]
# ## How far below the true peak is it?
#
# The proposition calls the gap arbitrarily large. A likelihood here is a probability, so its gap
# stays below 1, and the proof shows that it tends to 1. It is the gap in $\log L$ that has no
# bound. Each cone is 45 degrees from the false peak, which costs about $\kappa (1 - \cos 45°)$, so
# that gap should grow by $2 - \sqrt2$ for each unit of $\kappa$.

# %%
kappas = np.linspace(threshold, 40, 200)
best, false = np.array([L(np.array([0, np.pi]), k) for k in kappas]).T
gap, log_gap = best - false, np.log(best / false)
assert np.all(np.diff(gap) > 0)
assert 0.999 < gap[-1] < 1
assert abs(np.gradient(log_gap, kappas)[-1] - (2 - 2**0.5)) < 0.03
figure, (left, right) = plots.panels(2)
left.plot(kappas, gap)
left.axhline(1, color=plots.GREY, linewidth=0.6)
left.set(xlabel="κ", ylabel="Gap in L", xlim=0, ylim=(0, 1.05))
right.plot(kappas, log_gap, label="Measured")
right.plot(kappas, (2 - 2**0.5) * kappas, "--", label="(2 − √2) κ")
right.set(xlabel="κ", ylabel="Gap in log L", xlim=0, ylim=0)
right.legend(frameon=False)
plots.show(figure, figures, "the_gap")

# %% [markdown]
# ## A peak in μ, and only a ridge in (μ, κ)
#
# The proposition speaks of both parameters, and its proof holds $\kappa$ fixed. That matters. At
# $\phi = \pi$ the likelihood always rises as $\kappa$ falls, since a wider law puts more of itself
# in cones that it points away from. So a climber that may change $\kappa$ walks down the ridge,
# passes the threshold, and turns round.
#
# Here is gradient ascent on $\log L$, with $\kappa$ kept within bounds.


# %%
def ascend(phi, kappa, bounds, steps=1000, rate=0.1, h=1e-5):
    """The path, (steps + 1, 2), of φ and κ."""
    path = [(phi, kappa)]
    for _ in range(steps):
        turn = np.log(L(phi + h, kappa) / L(phi - h, kappa)) / (2 * h)
        tighten = np.log(L(phi, kappa + h) / L(phi, kappa - h)) / (2 * h)
        phi, kappa = phi + rate * turn, np.clip(kappa + rate * tighten, *bounds)
        path.append((phi, kappa))
    return np.array(path)


assert np.all(np.diff([L(np.pi, k) for k in np.linspace(0.01, 40, 400)]) < 0)
held, free = (ascend(np.radians(150), kappa, bounds) for bounds in ((kappa, kappa), (1, 10)))
assert np.cos(held[-1, 0]) < -0.999
assert np.cos(free[-1, 0]) > 0.999

# %%
kappas = np.linspace(0.5, 10, 96)
surface = np.log([L(angles, k) for k in kappas])
figure, axes = plots.panels()
shades = axes.contourf(degrees, kappas, surface, 20, cmap="Greys_r", alpha=0.6)
figure.colorbar(shades, label="log L")
for path, name in ((held, "κ fixed"), (free, "κ free")):
    axes.plot(np.degrees(path[:, 0]), path[:, 1], "o-", markevery=[-1], label=name)
axes.axhline(threshold, color="black", linestyle=":", label="Threshold")
axes.set(xlabel="Direction of μ, in degrees", ylabel="κ", xticks=range(0, 271, 90))
axes.legend(loc="upper left")
plots.show(figure, figures, "two_ascents")

# %% [markdown]
# Both paths start at 150 degrees, and stop at their dots. Only the one with a fixed $\kappa$ is
# trapped.
#
# ## Climbing against sampling
#
# Now fix $\kappa$, and start climbers evenly round the circle. Those that start between the two
# valleys, in the false peak's *basin*, should all end on it.

# %%
valley = minimize_scalar(lambda phi: np.log(L(phi, kappa)), bounds=(0, np.pi)).x
origins = 2 * np.pi * (np.arange(starts) + 0.5) / starts
ends = np.array([ascend(phi, kappa, (kappa, kappa), steps=400)[-1, 0] for phi in origins])
trapped = np.cos(ends) < 0
assert trapped.any()
assert np.array_equal(trapped, np.cos(origins) < np.cos(valley))
print(f"The basin is {1 - valley / np.pi:.1%} of the circle.")
print(f"It traps {trapped.sum()} of {starts} climbers.")

# %% [markdown]
# The paper's remedy is to sample the *posterior*, which under a flat prior is $L$ scaled to
# integrate to one. It weighs a peak by its mass, so a low one hardly counts. We pin $\kappa$ with
# narrow bounds, and run as many Markov chains as there were climbers.

# %% tags=["nbval-ignore-output"]
settings = {"chains": starts, "draws": draws, "seed": seed, "progress": False}
post = sio.fit_posterior(data, kappa_bounds=(kappa - 0.001, kappa + 0.001), **settings)
mu = post.draws["mu"]
sampled = (np.degrees(np.arctan2(mu[..., 1], mu[..., 0])) + 90) % 360 - 90
exact = summed / summed.sum()
below = np.searchsorted(np.sort(sampled.ravel()), degrees + 0.25) / sampled.size
visits = np.mean(mu[..., 0] < np.cos(valley), axis=1)  # each chain's time in the basin
mass, error = exact[circle[:, 0] < np.cos(valley)].sum(), visits.std(ddof=1) / starts**0.5
assert post.converged
assert np.abs(below - exact.cumsum()).max() < 0.02
assert abs(visits.mean() - mass) < 5 * error
assert visits.max() < 0.1
print(f"The basin holds {mass:.3%} of the posterior on the grid.")
print(f"The chains spend {visits.mean():.3%} ± {error:.3%} of their time there.")

# %%
figure, (left, right) = plots.panels(2, sharex=True)
first, last = ((np.degrees(phi) + 90) % 360 - 90 for phi in (origins, ends))
left.plot(first, last, "o", markersize=3)
left.set(title="Gradient ascent", xlabel="Start, in degrees", ylabel="End, in degrees")
left.set(xticks=range(-90, 271, 90), yticks=[0, 90, 180])
right.hist(sampled.ravel(), np.arange(-90, 271, 10), density=True, log=True, label="siolib")
right.plot(degrees, exact / 0.5, color="black", label="Grid")
right.set(title="Posterior", xlabel="Direction of μ, in degrees", ylabel="Density")
right.legend(frameon=False)
for axes in (left, right):
    axes.axvspan(np.degrees(valley), 360 - np.degrees(valley), color=plots.GREY, alpha=0.12, lw=0)
plots.show(figure, figures, "climbing_against_sampling")

# %% [markdown]
# The basin is shaded. The chains visit it as often as they should, and none stays.
#
# ## The answer, and its limits
#
# Because a climber can end up pointing the opposite way. Proposition 2 holds for $\mu$ at a fixed
# $\kappa$ above about 2.06, with its unbounded gap read as a gap in the log-likelihood. The
# posterior gives the false peak almost no weight.
#
# - Equation (10) and its slope are right. Equations (11) and (12) lack a factor $\kappa$, which
#   moves the threshold and changes the proof's limit, but not its conclusion.
# - In this example the false peak is no peak in $(\mu, \kappa)$ together, unless a lower bound on
#   $\kappa$ above the threshold holds the climber on the ridge.
# - The example was built to be awkward. It does not say how often false peaks occur, and two or
#   three restarts would usually escape this one.
# - A Markov chain is a local method too. Here it crosses the valleys often enough, but it could be
#   held behind deeper ones, and then only chains that disagree would tell us.
# - We rely on a text copy of one version of the paper, so a slip may be the copy's. It has no
#   pictures, so our Figure 2 follows the caption and the proof.
