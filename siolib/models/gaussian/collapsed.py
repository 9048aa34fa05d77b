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
from siolib.base.compute import compiled
from siolib.models.gaussian.normal import factorise, substitute
from siolib.models.gaussian.walls import Walls, rooms, take_steps
from siolib.sampling.truncated_normal import FREE, THIN, censored, normal_between

ACCEPTANCE = 0.55
LONGEST_ANGLE = 2.3  # past π/2, a step over-relaxes
DISTANT = 1e6  # a wall this far off is no wall
Axis = tuple[Floats, Floats, Floats]  # an item's direction d, and each interval's sign and width
Intervals = tuple[Floats, Floats, Floats]  # the step to the nearer end, the sign and the width
Now = tuple[Floats, Floats, Floats]  # each interval's start and log probability; its mean's shift


class State(NamedTuple):
    """What the step changes in place, in the k seen coordinates."""

    residual: Floats  # (k, T)
    precision: Floats  # (k, k)
    coefficients: Floats  # (1 + q, k) the intercept, and then the context's
    effects: Floats  # (groups, k)
    angles: Floats  # (n,) the length of each item's step: π/2 would forget θ, and 0 skips it
    scratch: Floats  # (2, k + 1 + q, T); allocating it afresh would cost more than the arithmetic


class Fixed(NamedTuple):
    """What the step holds fixed."""

    inward: Floats  # (n, k)
    constants: Floats  # (1 + q, T)
    group_of: Ints  # (T,), or empty
    prior_df: int  # the precision's prior is Wishart(freedom, scatter⁻¹)
    scatter: Floats
    stiffness: Floats  # (1 + q,) the prior precision of each row of coefficients
    effect_precision: Floats  # (k, k)
    gain: float  # with which the angles are steered towards ACCEPTANCE


@compiled
def move_items(rng: Rng, fixed: Fixed, state: State, walls: Walls, slack: Floats) -> None:
    """A step for each item, within cones that have lists of facets."""
    n = len(state.angles)
    for item in range(n):
        if state.angles[item] > 0:
            lows, highs = rooms(walls, slack, item, n)
            take_steps(walls, slack, item, n, move_item(rng, fixed, state, item, lows, highs))


@compiled
def move_item(
    rng: Rng, fixed: Fixed, state: State, item: int, lows: Floats, highs: Floats
) -> Floats:
    """One step. It returns each objective's change: between its low and high, or 0 if NaN."""
    residual, precision, coefficients, effects, angles, scratch = state
    (k, T), c, inward = residual.shape, len(coefficients), fixed.inward
    length = math.sqrt(np.dot(inward[item], inward[item]))
    d = inward[item] / length

    # 1. What the decisions leave open.
    end, sign, width = intervals(lows, highs, length)
    axis = d, sign, width

    # 2. The regression, in which interval t starts at θ·design[:, t].
    pull, before = np.dot(precision, d), np.dot(coefficients, d)
    rate = math.sqrt(np.dot(pull, d))
    theta, design = np.empty(k + c), scratch[0]
    along = np.dot(before, fixed.constants)
    for j in range(k):
        theta[j] = pull[j] / rate
        for t in range(T):
            design[j, t] = sign[t] * (residual[j, t] + d[j] * (end[t] + along[t]))
    for j in range(c):
        theta[k + j] = before[j] * rate
        for t in range(T):
            design[k + j, t] = -sign[t] * fixed.constants[j, t]
    new, start, log_mass, chance = _metropolis(rng, fixed, axis, scratch, theta, angles[item])
    angles[item] = min(angles[item] * math.exp(fixed.gain * (chance - ACCEPTANCE)), LONGEST_ANGLE)
    rate = np.dot(new[:k], d)
    for j in range(k):
        for i in range(k):
            precision[i, j] += new[i] * new[j] - theta[i] * theta[j]
        for i in range(c):
            coefficients[i, j] += (new[k + i] / rate - before[i]) * d[j]
    shift = np.dot(np.dot(coefficients, d), fixed.constants)
    for t in range(T):
        shift[t] -= along[t]
        width[t] *= rate if width[t] != FREE else 1.0
    if len(effects):
        _move_effects(rng, fixed, effects, axis, rate, (start, log_mass, shift))

    # 3. The values themselves.
    steps = draw_values(rng, lows, (end, sign, width), start, rate)
    for t in range(T):
        shift[t] = steps[t] - shift[t]
    for j in range(k):
        for t in range(T):
            residual[j, t] += shift[t] * d[j]
    return steps / length


@compiled
def intervals(lows: Floats, highs: Floats, length: float) -> Intervals:
    """Each as a width from its nearer end, turned over where that is the upper one."""
    end, sign, width = np.zeros(len(lows)), np.ones(len(lows)), np.zeros(len(lows))
    for t in range(len(lows)):
        low, high = lows[t], highs[t]
        if min(-low, high) > DISTANT:
            width[t] = FREE
        elif not np.isnan(low):
            end[t], sign[t] = (low * length, 1.0) if -low < high else (high * length, -1.0)
            width[t] = (high - low) * length if high - low < DISTANT else np.inf
    return end, sign, width


@compiled
def draw_values(rng: Rng, lows: Floats, within: Intervals, start: Floats, rate: float) -> Floats:
    """The steps to new values, for standardised widths and starts."""
    (end, sign, width), steps = within, np.zeros(len(lows))
    for t in range(len(lows)):
        if not np.isnan(lows[t]):
            if width[t] == FREE:
                value = rng.standard_normal()
            else:
                value = normal_between(rng, start[t], start[t] + width[t])
            steps[t] = end[t] + sign[t] * (value - start[t]) / rate
    return steps


@compiled
def _metropolis(
    rng: Rng, fixed: Fixed, axis: Axis, scratch: Floats, theta: Floats, angle: float
) -> tuple[Floats, Floats, Floats, float]:
    """The next θ, its intervals' starts and log probabilities, and the acceptance chance."""
    height, root, newton, start, log_mass = _survey(fixed, axis, scratch, theta)
    reach, spread = 1 - math.cos(angle), math.sin(angle)
    move, energy = np.empty(len(theta)), 0.0
    for j in range(len(theta)):
        noise = rng.standard_normal()
        move[j], energy = reach * newton[j] + spread * noise, energy + noise**2 / 2
    for j in range(len(theta) - 1, -1, -1):  # solve rootᵀ step = move, in place
        for i in range(j + 1, len(theta)):
            move[j] -= root[i, j] * move[i]
        move[j] /= root[j, j]
    proposal, d = theta + move, axis[0]
    if not np.dot(proposal[: len(d)], d) > 0:
        return theta, start, log_mass, 0.0
    new_height, new_root, new_newton, new_start, new_mass = _survey(fixed, axis, scratch, proposal)
    gain, back = new_height - height + energy, np.dot(move, new_root)
    for j in range(len(theta)):
        gain += math.log(new_root[j, j] / root[j, j])
        gain -= ((back[j] + reach * new_newton[j]) / spread) ** 2 / 2
    if gain > -rng.standard_exponential():
        return proposal, new_start, new_mass, math.exp(min(gain, 0.0))
    return theta, start, log_mass, math.exp(gain) if gain < 0 else 0.0


@compiled
def _survey(
    fixed: Fixed, axis: Axis, scratch: Floats, theta: Floats
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """At θ: the log posterior, the Cholesky root of its curvature, root⁻¹ @ its gradient, and the
    intervals' starts and log probabilities."""
    (d, _, width), design, weighted = axis, scratch[0], scratch[1]
    (size, T), k = design.shape, len(d)
    rate, start = np.dot(theta[:k], d), np.dot(theta, design)
    log_mass, slope, curvature, mixed = np.empty(T), np.empty(T), np.empty(T), np.zeros(T)
    height, rate_slope, rate_curvature = 0.0, 0.0, 0.0
    for t in range(T):
        scaled = width[t] * rate if width[t] != FREE else FREE
        log_mass[t], slope[t], curvature[t], at_end = censored(start[t], scaled)
        height += log_mass[t]
        # The rate also sets how wide an interval is.
        if 0 <= scaled < THIN:
            height += math.log(scaled if scaled > 0 else rate)
            rate_slope, rate_curvature = rate_slope + 1 / rate, rate_curvature + 1 / rate**2
        elif at_end > 0:
            gain, far = width[t] * at_end, start[t] + scaled
            mixed[t] = gain * (far + slope[t])
            rate_slope += gain
            rate_curvature += gain * (width[t] * far + gain)
    for j in range(size):
        for t in range(T):
            weighted[j, t] = curvature[t] * design[j, t]
    metric, gradient = np.dot(weighted, design.T), np.dot(design, slope)
    mixed = np.dot(design, mixed)

    # The prior: Bartlett's decomposition for w, and a normal law for each a = γ / rate.
    power = fixed.prior_df - 1 - (size - k)
    height += power * math.log(rate)
    rate_slope += power / rate
    rate_curvature += (fixed.prior_df - 1) / rate**2
    for j in range(k, size):
        a, stiffness = theta[j] / rate, fixed.stiffness[j - k]
        height -= stiffness * a**2 / 2
        gradient[j] -= stiffness * a / rate
        metric[j, j] += stiffness / rate**2
        mixed[j] -= stiffness * a / rate**2
        rate_slope += stiffness * a**2 / rate
        rate_curvature += stiffness * (a / rate) ** 2
    for j in range(k):
        gradient[j] += rate_slope * d[j]
        for i in range(k):
            height -= fixed.scatter[i, j] * theta[i] * theta[j] / 2
            gradient[j] -= fixed.scatter[i, j] * theta[i]
            metric[i, j] += fixed.scatter[i, j]
        for i in range(size):
            metric[i, j] += d[j] * (mixed[i] + (rate_curvature * d[i] if i < k else 0.0))
            metric[j, i] += d[j] * mixed[i]
    factorise(metric, np.nan)
    substitute(metric, gradient)
    return height, metric, gradient, start, log_mass


@compiled
def _move_effects(
    rng: Rng, fixed: Fixed, effects: Floats, axis: Axis, rate: float, now: Now
) -> None:
    """A random-walk step of each group's effect along d, which `start` and `shift` follow."""
    (d, sign, width), (start, log_mass, shift) = axis, now
    pull = np.dot(fixed.effect_precision, d)
    stiffness, force, groups = np.dot(pull, d), np.dot(effects, pull), len(effects)
    count, step, gain = np.zeros(groups), np.empty(groups), np.empty(groups)
    for t in range(len(start)):
        count[fixed.group_of[t]] += 1
    for g in range(groups):
        # A loyal group's decisions may say nothing here, and another's all that they can.
        information = stiffness + count[g] * (rate * rng.random() ** 2) ** 2
        step[g] = 2 * rng.standard_normal() / math.sqrt(information)
        gain[g] = rng.standard_exponential() - step[g] * (force[g] + stiffness * step[g] / 2)
    for t in range(len(start)):
        g = fixed.group_of[t]
        gain[g] += censored(start[t] - sign[t] * rate * step[g], width[t])[0] - log_mass[t]
    for g in range(groups):
        step[g] = step[g] if gain[g] > 0 else 0.0
        for j in range(len(d)):
            effects[g, j] += step[g] * d[j]
    for t in range(len(start)):
        start[t] -= sign[t] * rate * step[fixed.group_of[t]]
        shift[t] += step[fixed.group_of[t]]
