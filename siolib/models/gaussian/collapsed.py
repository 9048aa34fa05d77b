"""The step of one item's parameters, with its own hidden values integrated out.

Fixed the rest of an objective, its value along an item's axis d is normal, and the decision says
only that it lies in an interval. That is a censored regression. The precision splits as
Λ = Λ' + wwᵀ, where Λ'd = 0 and w·residual is the standardised value along d. With γ = (w·d) a,
where a is the part along d of the intercept and the context's coefficients, the log likelihood is
concave in θ = (w, γ). So θ takes a Metropolis step around its Newton point, the groups' effects
take one each, and only then are the values drawn again.

A plain Gibbs step moves an item's parameters by 1/√T, however little the decisions say of it.
This one moves them by as much as the intervals leave open.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled, compiled_in_place
from siolib.hidden.bounds import FacetRates, rates_along, step_bounds
from siolib.sampling.linalg import add_scaled, back_substitute, dot, factorise, substitute
from siolib.sampling.truncated_normal import THIN, censored, normal_between

ACCEPTANCE = 0.55
LONGEST_ANGLE = 2.3  # past π/2, a step over-relaxes
DISTANT = 1e3  # a facet this far off bounds nothing, since variances are about one


class State(NamedTuple):
    """What the step changes in place, down to `angles`, and then what it holds fixed."""

    residual: Floats  # (k, T)
    precision: Floats  # (k, k)
    coefficients: Floats  # (1 + q, k) the intercept, and then the context's
    effects: Floats  # (groups, k)
    effect_precision: Floats  # (k, k), which is fixed
    angles: Floats  # (n,) the length of each item's step: π/2 would forget θ, and 0 skips it
    inward: Floats  # (n, k)
    constants: Floats  # (1 + q, T)
    group_of: Ints  # (T,), or empty
    counts: Ints  # (groups,)
    df: int  # of the Wishart prior on the precision
    prior: Floats  # that prior's scatter, and then along the diagonal the prior precisions of a
    gain: float  # with which the angles are steered towards ACCEPTANCE


class Censored(NamedTuple):
    """One item's regression. Standardised, interval t starts at θ·design[:, t]."""

    axis: Floats  # d, and then zeros. θ·axis is the *rate*, one over the value's sd
    end: Floats  # (T,) the step along d to the interval's nearer end
    sign: Floats  # (T,) -1 where that is its upper end, so that it is turned over
    width: Floats  # (T,)
    design: Floats  # (k + 1 + q, T)
    weighted: Floats  # room for as much again


class Survey(NamedTuple):
    """The log posterior at θ, with what a Newton step from there needs."""

    theta: Floats
    logp: float  # plus the log determinant of `chol`, as a proposal's density has it
    chol: Floats  # of its curvature
    newton: Floats  # chol⁻¹ @ its gradient
    start: Floats  # (T,) of each interval
    log_mass: Floats  # (T,)


@compiled
def move_items(rng: Rng, state: State, facets: FacetRates, items: Ints, z: Floats) -> None:
    """A step for each of these items. The objectives z, (T, n), follow in place."""
    k, T = state.residual.shape
    size = len(state.prior)
    intervals = np.zeros(T), np.ones(T), np.zeros(T)
    data = Censored(np.zeros(size), *intervals, np.empty((size, T)), np.empty((size, T)))
    slack = np.zeros((T, facets.size.max()))
    for item in range(z.shape[1]):
        _slide(facets, item, slack, z[:, item].copy())
    for item in items:
        if state.angles[item]:
            length = math.sqrt(dot(state.inward[item], state.inward[item]))
            for j in range(k):
                data.axis[j] = state.inward[item, j] / length
            _find_intervals(facets, item, slack, length, data)
            steps = _move_item(rng, state, data, item) / length
            _slide(facets, item, slack, steps)
            add_scaled(z[:, item], steps, 1.0)


@compiled_in_place
def _slide(facets: FacetRates, item: int, slack: Floats, steps: Floats) -> None:
    for t, step in enumerate(steps):
        add_scaled(slack[t], rates_along(facets, item, t), step)


@compiled_in_place
def _find_intervals(
    facets: FacetRates, item: int, slack: Floats, length: float, data: Censored
) -> None:
    """Where the facets are not listed, the width stays 0, and the value counts as known."""
    for t in range(len(slack)):
        if facets.is_listed[t]:
            low, high = step_bounds(slack[t], rates_along(facets, item, t))
            data.sign[t] = 1.0 if -low <= high else -1.0
            data.end[t] = -data.sign[t] * min(min(-low, high) * length, DISTANT)
            width = (high - low) * length
            data.width[t] = width if width < DISTANT else np.inf


@compiled
def _move_item(rng: Rng, state: State, data: Censored, item: int) -> Floats:
    """One step. Returns each objective's change along d."""
    residual, precision, coefficients = state[:3]
    axis, end, sign, width, design, _ = data
    k, T = residual.shape
    d = axis[:k]

    # 1. The regression's parameters.
    pull = np.dot(precision, d)
    rate = math.sqrt(dot(pull, d))
    a = np.dot(coefficients, d)
    old = np.concatenate((pull / rate, a * rate))
    means = np.dot(a, state.constants)
    for j in range(k):
        for t in range(T):
            design[j, t] = sign[t] * (residual[j, t] + d[j] * (end[t] + means[t]))
    for j, constant in enumerate(state.constants):
        for t in range(T):
            design[k + j, t] = -sign[t] * constant[t]
    survey = _metropolis(rng, state, data, old, item)
    new = survey.theta
    rate = dot(d, new)
    for j in range(k):
        add_scaled(precision[j], new[:k], new[j])
        add_scaled(precision[j], old[:k], -old[j])
    changes = new[k:] / rate - a
    for j, change in enumerate(changes):
        add_scaled(coefficients[j], d, change)
    shifts = np.dot(changes, state.constants)

    # 2. The groups' effects.
    if len(state.effects):
        _move_effects(rng, state, data, survey, shifts)

    # 3. The values themselves.
    steps = np.empty(T)
    for t, start in enumerate(survey.start):
        value = normal_between(rng, start, start + width[t] * rate)
        steps[t] = end[t] + sign[t] * (value - start) / rate
        shifts[t] -= steps[t]
    for j in range(k):
        add_scaled(residual[j], shifts, -d[j])
    return steps


@compiled
def _metropolis(rng: Rng, state: State, data: Censored, theta: Floats, item: int) -> Survey:
    """A step of θ, which turns through the item's angle about the Newton point."""
    old = _survey(state, data, theta)
    angle = state.angles[item]
    reach = 1 - math.cos(angle)
    white = rng.standard_normal(len(theta))
    step = reach * old.newton + math.sin(angle) * white
    back_substitute(old.chol, step)
    new = _survey(state, data, theta + step)  # a rate below 0 gives NaN, which is refused
    back = (np.dot(step, new.chol) + reach * new.newton) / math.sin(angle)
    gain = new.logp - old.logp + (dot(white, white) - dot(back, back)) / 2
    is_kept = gain > -rng.standard_exponential()
    state.angles[item] = min(angle * math.exp(state.gain * (is_kept - ACCEPTANCE)), LONGEST_ANGLE)
    return new if is_kept else old


@compiled
def _survey(state: State, data: Censored, theta: Floats) -> Survey:
    axis, _, _, width, design, weighted = data
    size, T = design.shape
    k = len(state.precision)
    rate = dot(axis, theta)

    # The likelihood. The rate also sets how wide an interval is.
    start = np.dot(theta, design)
    log_mass, slope, curvature, mixed = np.zeros(T), np.zeros(T), np.zeros(T), np.zeros(T)
    power = state.df - 1.0  # of the rate, from Bartlett's decomposition
    logp = rate_slope = rate_curvature = 0.0
    for t in range(T):
        log_mass[t], slope[t], curvature[t], at_end = censored(start[t], width[t] * rate)
        logp += log_mass[t]
        if width[t] * rate < THIN:
            logp += math.log(width[t]) if width[t] else 0.0
            power += 1
        elif at_end > 0:
            gain = width[t] * at_end
            far = start[t] + width[t] * rate
            mixed[t] = gain * (far + slope[t])
            rate_slope += gain
            rate_curvature += gain * (width[t] * far + gain)
    for j in range(size):
        for t in range(T):
            weighted[j, t] = curvature[t] * design[j, t]
    metric = np.dot(weighted, design.T)
    grad = np.dot(design, slope)
    mixed = np.dot(design, mixed)

    # The prior is normal in w and in a = γ / rate, which are θ times these scales.
    scales = np.ones(size)
    scales[k:] = 1 / rate
    pull = np.dot(state.prior, scales * theta) * scales
    penalty = dot(pull[k:], theta[k:])
    add_scaled(mixed[k:], pull[k:], -1 / rate)
    logp += (power + k - size) * math.log(rate) - dot(pull, theta) / 2
    rate_slope += (power + k - size + penalty) / rate
    rate_curvature += (power + penalty) / rate**2
    for i in range(size):
        grad[i] += rate_slope * axis[i] - pull[i]
        for j in range(i + 1):
            metric[i, j] += state.prior[i, j] * scales[i] * scales[j] + axis[i] * mixed[j]
            metric[i, j] += axis[j] * (mixed[i] + rate_curvature * axis[i])

    factorise(metric, np.nan)
    substitute(metric, grad)
    for i in range(size):
        logp += math.log(metric[i, i])
    return Survey(theta, logp, metric, grad, start, log_mass)


@compiled
def _move_effects(rng: Rng, state: State, data: Censored, survey: Survey, shifts: Floats) -> None:
    """A random-walk step of each group's effect along d. The starts and the `shifts` follow."""
    d = data.axis[: len(state.precision)]
    rate = dot(d, survey.theta)
    pull = np.dot(state.effect_precision, d)
    precision = dot(pull, d)
    steps = np.empty(len(state.effects))
    gains = np.empty(len(steps))
    for g, effect in enumerate(state.effects):
        # A loyal group's decisions may say nothing here, and another's all that they can.
        information = precision + state.counts[g] * (rate * rng.random() ** 2) ** 2
        step = steps[g] = 2 * rng.standard_normal() / math.sqrt(information)
        gains[g] = rng.standard_exponential() - step * (dot(effect, pull) + precision * step / 2)
    starts = np.empty(len(shifts))
    for t, g in enumerate(state.group_of):
        starts[t] = survey.start[t] - data.sign[t] * rate * steps[g]
        gains[g] += censored(starts[t], data.width[t] * rate)[0] - survey.log_mass[t]
    for g, effect in enumerate(state.effects):
        add_scaled(effect, d, steps[g] * (gains[g] > 0))
    for t, g in enumerate(state.group_of):
        if gains[g] > 0:
            survey.start[t] = starts[t]
            shifts[t] += steps[g]
