"""The choice modeller's baselines for the case studies. Each is fitted, then scores new decisions.

The decisions are choices of k among n items, all on offer. Scores are log probabilities, (T,).
"""

from collections.abc import Mapping
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, ndtri
from scipy.stats import qmc

from siolib.base.arrays import Floats
from siolib.data.decisions import Decisions


class Logit(NamedTuple):
    """A fitted baseline."""

    coefficients: pd.Series
    scores: Floats  # of the held-out decisions


def choice_logit(train: Decisions, test: Decisions) -> Logit:
    """McFadden's conditional logit for one choice, by xlogit. The first item's constant is 0."""
    from xlogit import MultinomialLogit  # type: ignore[import-untyped]

    names, model = [*train.items, *train.feature_names][1:], MultinomialLogit()
    model.fit(**_long(train, _attributes(train)[..., 1:]), varnames=names, verbose=0)
    utilities = _attributes(test)[..., 1:] @ model.coeff_
    return Logit(pd.Series(model.coeff_, names), log_softmax(utilities, axis=1)[test.x > 0])


def mixed_logit(
    train: Decisions,
    test: Decisions,
    *,
    draws: int,
    slopes: bool = True,
    nests: bool = True,
    constants: bool = True,
) -> Logit:
    """A panel mixed logit by xlogit, whose scores use each group's training decisions.

    Every group has its own normal constants, and with `slopes` its own coefficients of features.
    xlogit's are independent, so `nests` adds one for each pair of items, to correlate them.
    Without `constants`, only the features count.
    """
    from xlogit import MixedLogit

    assert train.groups is not None
    assert test.groups is not None
    order = np.argsort(train.groups, kind="stable")  # xlogit needs each group's rows together
    groups = train.groups[order]
    train, n = train[order], len(train.items)
    pairs = list(combinations(range(n), 2)) if nests and constants else []
    pairs = pairs[:3] if n == 4 else pairs  # the other three are their complements
    names = [*train.items, *train.feature_names]
    names += [f"{train.items[i]} and {train.items[j]}" for i, j in pairs]
    random = np.array([slopes or name not in train.feature_names for name in names])
    past, future = _attributes(train, pairs), _attributes(test, pairs)
    model, first = MixedLogit(), 0 if constants else n
    start = np.zeros(len(names))
    start[1 : len(names) - len(pairs)] = choice_logit(train, test).coefficients
    names, random, start = names[first:], random[first:], start[first:]
    past, future = past[..., first:], future[..., first:]
    model.fit(
        **_long(train, past),
        varnames=names,
        panels=np.repeat(np.unique(groups, return_inverse=True)[1], n),
        randvars=dict.fromkeys(np.array(names)[random], "n"),
        init_coeff=np.append(start, np.full(random.sum(), 0.5)),
        n_draws=draws,
        optim_method="L-BFGS-B",
        tol_opts={"ftol": 1e-7},
        skip_std_errs=True,  # the constants' means are redundant
        verbose=0,
    )
    means, sds = model.coeff_[: len(names)], np.zeros(len(names))
    sds[random] = np.abs(model.coeff_[len(names) :])
    # xlogit predicts for the population only. Weighting tastes by a group's history does better.
    tastes = means + sds * ndtri(qmc.Sobol(len(names), seed=0).random(2**14))
    scores = np.empty(len(test))
    for group in np.unique(test.groups):
        before, after = groups == group, test.groups == group
        weights = log_softmax(past[before] @ tastes.T, axis=1)[train.x[before] > 0].sum(axis=0)
        chances = log_softmax(future[after] @ tastes.T, axis=1)[test.x[after] > 0]
        scores[after] = logsumexp(chances + log_softmax(weights), axis=1)
    labels = names + [f"sd of {name}" for name in names]
    return Logit(pd.Series(np.append(means, sds), labels), scores)


def basket_logit(train: Decisions, test: Decisions, *, pair_sd: float = 0.0) -> Logit:
    """A logit over all baskets of the observed size, which it lists: so for few items only.

    With `pair_sd`, each pair of items held together adds a term, under a normal prior of that sd.
    """
    n = len(train.items)
    baskets = np.array(list(product([0.0, 1.0], repeat=n)))
    pairs = list(combinations(range(n), 2)) if pair_sd > 0 else []
    terms = np.column_stack([baskets, *(baskets[:, i] * baskets[:, j] for i, j in pairs)])
    precision = np.append(np.zeros(n), [pair_sd**-2 for _ in pairs])
    size = baskets.sum(axis=1).astype(int)
    seen, new = ((data.x @ 2 ** np.arange(n)[::-1]).round().astype(int) for data in (train, test))
    counts, of_size = np.bincount(seen, minlength=2**n), np.bincount(size[seen], minlength=n + 1)

    def log_chances(theta: Floats) -> Floats:
        value = terms @ theta
        return value - np.array([logsumexp(value[size == k]) for k in range(n + 1)])[size]

    def loss(theta: Floats) -> tuple[float, Floats]:
        logs = log_chances(theta)
        gradient = (of_size[size] * np.exp(logs) - counts) @ terms + precision * theta
        return float(precision @ theta**2 / 2 - counts @ logs), gradient

    theta = minimize(loss, np.zeros(terms.shape[1]), jac=True).x
    names = train.items + [f"{train.items[i]} and {train.items[j]}" for i, j in pairs]
    return Logit(pd.Series(theta, names), log_chances(theta)[new])


def _attributes(data: Decisions, pairs: list[tuple[int, int]] | None = None) -> Floats:
    """(T, n, k) A dummy for each item, then the features, then a dummy for each pair."""
    T, n = data.x.shape
    dummies = np.broadcast_to(np.eye(n), (T, n, n))
    features = [] if data.features is None else [data.features]
    return np.dstack(
        [dummies, *features, *(dummies[..., i] + dummies[..., j] for i, j in pairs or [])]
    )


def _long(data: Decisions, attributes: Floats) -> Mapping[str, np.typing.ArrayLike]:
    T, n = data.x.shape
    rows = {"X": attributes.reshape(T * n, -1), "y": data.x.ravel().astype(int)}
    return rows | {"ids": np.repeat(np.arange(T), n), "alts": np.tile(np.arange(n), T)}
