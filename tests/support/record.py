"""Write a record of what siolib does, to show that a change to the code changes no result.

`python record.py FOLDER [NAME ...]` writes one text file for each case, or for the named ones. It
uses only the public interface, so the same script runs against any commit. To compare with one:

    git worktree add build/before COMMIT
    PYTHONPATH=build/before python tests/support/record.py build/record-before
    PYTHONPATH=. python tests/support/record.py build/record-after
    diff -r build/record-before build/record-after

Numbers are recorded to the last bit, so make both records on one machine, in one environment.
"""

import gzip
import hashlib
import io
import os
import pickle
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from inspect import signature
from multiprocessing import get_context
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory

import h5netcdf
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import siolib as sio
from siolib import Change, Decisions, LinearPrograms, bandit, experiments, online, paper, plots
from siolib.cli import main

ATTRIBUTES = {
    "LinearPrograms": "items sense A_ub b_ub A_eq b_eq lower upper",
    "Decisions": "programs x nearest labels notes resolution noise groups features context "
    "feature_names context_names",
    "Posterior": "family items sense groups converged interrupted notes direction draws",
    "RobustFit": "items sense notes direction explained delta noise",
    "Forecast": "items draws mean mode unbounded",
    "MaximumLikelihood": "direction kappa covariance path converged notes",
    "Comparison": "trials",
}
ITEMS, TASTES = ["tea", "jam", "oats", "茶 <&>"], np.array([3.0, 2.0, 1.0, 0.5])
MODEL = """Maximize\n profit: chairs + stools\nSubject To\n wood: 2 chairs + stools <= 8.5
 orders: chairs + stools >= 1\n glue: chairs - desks = 0\nBounds\n chairs <= 3\nEnd\n"""
MPS = """NAME plant\nROWS\n N cost\n L wood\nCOLUMNS\n chairs cost 1 wood 2\n stools cost 1 wood 1
RHS\n RHS wood 8\nRANGES\n RNG wood 7\nBOUNDS\n UP BND chairs 3\nENDATA\n"""
CASES, LINES = {}, []


def case(function):
    CASES[function.__name__] = function
    return function


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def text(value):
    """All that a user could see of a value."""
    if isinstance(value, np.ndarray):
        content = repr(value.tolist()).encode() if value.dtype.kind in "OU" else value.tobytes()
        kind = f"{value.dtype}{value.shape}{'' if value.flags.writeable else ' read-only'}"
        return f"{kind} {digest(content)} {value.ravel()[:4].tolist()}"
    if isinstance(value, pd.DataFrame):
        return f"{value.dtypes.astype(str).tolist()} {value.attrs}\n{value.to_csv()}"
    if isinstance(value, plt.Figure):
        value.savefig(pixels := io.BytesIO(), format="rgba")
        plt.close(value)
        return f"figure {value.get_size_inches()} {digest(pixels.getvalue())}"
    if isinstance(value, dict):
        return "".join(f"\n  {key}: {text(each)}" for key, each in value.items())
    if type(value) is tuple:
        return f"({', '.join(map(text, value))})"
    names = ATTRIBUTES.get(type(value).__name__, "").split()
    return repr(value) + text({name: getattr(value, name) for name in names})


def brief(value):
    is_plain = isinstance(value, str | int | float | list | tuple | slice | Change | None)
    return " ".join(repr(value).split())[:70] if is_plain else type(value).__name__


def invoke(function, arguments, options):
    return function(*arguments, **options)


def call(function, *arguments, **options):
    """Record a call with its warnings, and its result or error. It is seeded and has no bar."""
    given = [*map(brief, arguments), *(f"{key}={brief(each)}" for key, each in options.items())]
    LINES.append(f"\n> {getattr(function, '__name__', 'call')}({', '.join(given)})")
    accepted = () if function is getitem else signature(function).parameters
    quiet = {key: each for key, each in {"seed": 0, "progress": False}.items() if key in accepted}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # it comes when memory is collected
        try:
            result = invoke(function, arguments, quiet | options)
            LINES.append(text(result))
        except (Exception, SystemExit) as error:
            result = None
            LINES.append(f"RAISED {type(error).__name__}: {error}")
    here = __file__, invoke.__code__.co_firstlineno + 1
    for each in caught:
        where = "at the call" if (each.filename, each.lineno) == here else "elsewhere"
        LINES.append(f"WARNED {each.category.__name__} {where}: {each.message}")
    return result


def vary(function, *arguments, **alternatives):
    """Call once with each listed value of each keyword."""
    for key, values in alternatives.items():
        for value in values:
            call(function, *arguments, **{key: value})


def fixed(function, **options):
    result = partial(function, **options)
    result.__name__ = function.__name__
    return result


fit_briefly = fixed(sio.fit_posterior, family="vmf", draws=60, chains=2)
what_if = fixed(sio.what_if, simulations=4000)


def contents(path):
    path = Path(path)
    if path.suffix == ".nc":
        with h5netcdf.File(path) as file:
            return {name: stored(group) for name, group in {"/": file, **file.groups}.items()}
    if path.suffix == ".xlsx":
        return pd.read_excel(path, sheet_name=None, dtype=object)
    page = path.read_bytes().decode()
    return {path.name: re.sub(r'base64,[^"]+', lambda image: digest(image[0].encode()), page)}


def stored(group):
    arrays = {name: (v.dimensions, dict(v.attrs), v[...]) for name, v in group.variables.items()}
    return {key: each for key, each in group.attrs.items() if key != "created_at"} | arrays


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def in_arviz(fit):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ's daily notice
        found = fit.to_arviz().posterior
    return {name: (each.dims, each.to_numpy()) for name, each in found.variables.items()}


def examine(fit, data, thorough=False, **anchors):
    """Ask the same of a fit, and of its saved copy."""
    call(fit.save, "fit.nc")
    call(contents, "fit.nc")
    call(call(pickled, fit).summary)
    for each in (fit, call(sio.load, "fit.nc")):
        call(each.summary)
        if isinstance(each, sio.Posterior):
            call(each.predict, data[:3], draws=20)
            call(each.log_score, data[:3])
            call(each.coefficients, per=fit.items[0])
            call(each.coefficients, **anchors or {"known": {fit.items[0]: 3, fit.items[1]: 2}})
            call(in_arviz, each)
        if thorough:
            call(sio.write_report, each, data, "report.html", title="A <title>", **anchors)
            call(contents, "report.html")
    if thorough and isinstance(fit, sio.Posterior):
        call(fit.plot, level=0.8)
        call(sio.check_fit, fit, data, draws=100)
        call(what_if, fit, data[:3], Change("upper", fit.items[0], to=0.5))


def fitted(data, thorough=False, anchors=None, **options):
    fit = call(fit_briefly, data, **options)
    examine(fit, data, thorough, **(anchors or {}))
    return fit


def decide(programs, mean=TASTES, spread=1.0, noise_sd=0.0, T=40, **options):
    rng = np.random.default_rng(1)
    x = programs.solve(rng.normal(mean, spread, (T, np.shape(mean)[-1])))
    x = x + rng.normal(0, noise_sd, x.shape)
    return call(Decisions, programs, x, **{"items": ITEMS if x.shape[1] == 4 else None} | options)


def budgets(T=40, n=4, m=1, name="i"):
    return paper.design(name, n, T, m=m, seed=0)


def choices(sense="max", upper=1):
    return LinearPrograms(A_eq=[[1] * 4], b_eq=[1], bounds=(0, upper), sense=sense)


def covariates(T=40):
    rng = np.random.default_rng(2)
    values = {"features": rng.uniform(1, 3, (T, 4, 2)), "context": rng.uniform(0, 30, (T, 1))}
    mean = TASTES + values["features"] @ [-1.5, 0.5] + values["context"] * [0.05, 0, -0.05, 0]
    return {"mean": mean, "feature_names": ["price", "ad"], "context_names": ["heat"], **values}


def network():
    arcs = [(i, j) for i in range(6) for j in range(i + 1, min(i + 3, 6))]
    A = csr_array([[(k == i) - (k == j) for i, j in arcs] for k in range(6)])
    return LinearPrograms(A_eq=A, b_eq=[1, 0, 0, 0, 0, -1], bounds=(0, 1), sense="min")


def table(**columns):
    """Six decisions as a long table, over three items."""
    places = {"decision": np.repeat(list("abcdef"), 3), "item": ITEMS[:3] * 6}
    return pd.DataFrame(places | {key: np.resize(each, 18) for key, each in columns.items()})


@case
def programs():
    row = fixed(LinearPrograms, A_ub=[[1, 2]], b_ub=[2])
    vary(row, A_ub=[None, [1, 2], [[1]], [[np.nan, 1]], "a", [[1j, 1]], csr_array([[np.inf, 1]])])
    vary(row, b_ub=[[1, 2], [np.inf], [np.nan], np.ones((0, 1))], sense=["up"], A_eq=[[[1, 1]]])
    vary(row, bounds=[[(0, 1)] * 2, (2, 1), (0, [1] * 3), (np.ones((1, 1, 2)), 2), (None, None)])
    vary(fixed(LinearPrograms.budget, budgets=2), prices=[[1, 2], np.ones((2, 2, 2))])
    vary(budgets(3).solve, c=[TASTES, [1], [1, 2], np.ones((2, 4)), [[[1]]], TASTES * np.nan])
    for each in (row(b_ub=[-1]), row(A_ub=[[1, -1]]), row(A_eq=[[1, 1]], b_eq=[9])):
        call(each.solve, [1, 1])
    data = call(Decisions, budgets(3), np.zeros((3, 4)), groups=[1, 2, 1])
    for index in (1, -1, slice(1, 3), [2, 0], [True, False, True], [True], "a", 7, slice(0, 0)):
        call(getitem, budgets(3), index)
        call(getitem, data, index)
    A = np.eye(80) + np.eye(80, k=1)  # large enough to be kept sparse
    wide = decide(call(LinearPrograms, csr_array(A), np.arange(1, 81)), np.ones(80), T=3)
    call(call(pickled, wide).explained_by, np.ones(80))


@case
def decisions():
    data = decide(budgets(6), T=6, groups=list("aabbcc"), **covariates(6))
    x, make = data.x, fixed(Decisions, programs=data.programs, x=data.x)
    vary(make, x=[x[:0], x[0], x[:2], x[:, :3], x + 2, x - 2, x * np.nan, x * 0 + 1, x.round(2)])
    vary(make, items=["abcd", ["a"], list("aabc")], groups=[[1], [None] * 6], programs=[None])
    vary(make, noise=[-1, "guess", 0.1], resolution=[-1, 0.5], feature_names=[["a"]])
    vary(make, features=[x, x[:2], x * np.nan], context=[x[:, 0], x[:2], x + np.inf])
    vary(fixed(make, x=x + 2), noise=[0.01, "estimate"], resolution=[0.1])
    call(make, noise=1, resolution=1)
    call(make, x=pd.DataFrame(x, columns=ITEMS), items=ITEMS[::-1])
    call(Decisions, choices(), x)
    call(Decisions, LinearPrograms([[1, 2], [2, 1]], [1, 1]), [[1, 1], [0, 0]])
    vary(data.explained_by, c=[TASTES, TASTES * 0, x[:2], [1, 2], x + 1])
    vary(data.explained_by, TASTES, margin=[0.05, np.nan])
    plain, other = make(), decide(budgets(5, m=2), T=5, items=None)
    vary(sio.concatenate, batches=[[], data, [data, data[:2]], [plain, other], [data, plain]])
    for each in (make(noise=0.1), make(resolution=0.1), make(groups=[1] * 6), make(context=x)):
        call(sio.concatenate, [plain, each])
    point = Decisions(LinearPrograms(bounds=([1, 1], [1, 1])), [[1, 1]])
    for fit in (fit_briefly, sio.fit_robust, paper.algorithm4, paper.maximum_likelihood):
        vary(fit, data=[x, data[:0], make(x=x / 2 + 0.01), point])
    for fit in (sio.fit_robust, paper.algorithm3, paper.algorithm4, paper.match_signs):
        vary(fit, data=[data, make(noise=0.1)])


@case
def vmf():
    data = decide(budgets())
    post = fitted(data, thorough=True)
    call(sio.fit_posterior, data, family="vmf")
    call(sio.fit_posterior, data[:5], family="vmf", max_sweeps=30)
    vary(fit_briefly, data, kappa_bounds=[(1, 10), (2, 1)], family=["t", None], seed=[-1, 1])
    vary(fit_briefly, data, chains=[0, 1], draws=[0.5, 10**9], max_sweeps=[9], executor=[2])
    call(fit_briefly, data, family="gaussian", kappa_bounds=(1, 2))
    vary(post.summary, level=[0.5, 90])
    vary(post.coefficients, per=[None, "tee", ITEMS[3]], known=[3, {"tea": "a"}, {"tea": -1}])
    vary(post.coefficients, known=[{"tea": 0}, {"tea": 1, "jam": 9}, {"tea": 3, "jam": 2}])
    call(post.coefficients, per="tea", known={"tea": 2})
    vary(fixed(sio.write_report, fit=post, data=data, path="r.html"), fit=[3], per=["tee"])
    call(sio.write_report, post, decide(budgets(n=3), [1, 2, 3]), "r.html")
    call(post.save, "absent/fit.nc")
    call(fit_briefly, decide(budgets(), groups=np.arange(40) % 3))


@case
def vmf_shapes():
    fitted(decide(budgets(name="iii")))
    fitted(decide(budgets(m=3, name="ii")))
    fitted(decide(network(), np.full(9, 2.0)))
    fitted(decide(choices("min")), thorough=True, anchors={"known": {"tea": 3, "oats": 1}})
    post = fitted(decide(choices(upper=[1, 1, 1, 0]), [1, 1, -9, 0]), thorough=True)
    vary(post.coefficients, known=[{ITEMS[3]: 1}, {"tea": 2, "oats": 1}])
    call(post.predict, budgets(2), draws=20)
    x = budgets().solve(np.random.default_rng(0).normal(TASTES, 1, (40, 4))).round(2)
    fitted(call(Decisions, budgets(), x, resolution=0.01))


@case
def vmf_slow_chains():
    """Their chains add Hamiltonian steps, and the largest also over-relaxes."""
    call(fit_briefly, decide(budgets(), spread=0.05), draws=300)
    call(fit_briefly, decide(network(), np.linspace(1, 3, 9), 0.1), draws=200)
    call(fit_briefly, decide(budgets(500, 12), np.linspace(-1, 3, 12), 0.05, T=500))


@case
def vmf_covariates():
    data = decide(budgets(), **covariates())
    post = fitted(data, thorough=True, anchors={"per": "price"})
    call(fit_briefly, data, kappa_bounds=(1, 10))
    predict = fixed(post.predict, draws=20, features=data.features[:2], context=[0, 30])
    vary(predict, budgets(1), context=[None, [1, 2], [1e300, 0], [1, 2, 3], [np.nan, 1]])
    vary(predict, budgets(1), features=[None, data.features[:1], data.features[:2, :, :1]])
    for name in ("price", "feature_price", "ad", "heat", "context_heat"):
        call(what_if, post, data[:2], Change(name, plus=0.5))
    call(what_if, post, budgets(2), budgets(1), features=data.features[:2], context=[1, 2])
    twice = np.repeat(covariates()["features"][..., :1], 2, axis=2)
    confounded = covariates() | {"features": twice, "context": np.ones((40, 1))}
    fitted(decide(choices(), **confounded), thorough=True, anchors={"per": "price"})
    fitted(decide(budgets(), **covariates() | {"feature_names": ["tea", "ad"]}))


@case
def noise():
    fitted(decide(budgets(), noise_sd=0.05, noise="estimate"), thorough=True)
    post = fitted(decide(budgets(name="iii"), noise_sd=0.05, noise=0.03))
    call(post.log_score, decide(budgets(), noise_sd=0.05, noise="estimate")[:2])
    fitted(decide(budgets(m=2), noise_sd=0.05, noise=0.05, **covariates()))
    fitted(decide(budgets(), noise_sd=0.05, noise="estimate"), family="gaussian")


@case
def gaussian():
    data = decide(budgets(), groups=np.arange(40) % 5, **covariates())
    post = fitted(data, thorough=True, anchors={"per": "price"}, family="gaussian")
    predict = fixed(post.predict, draws=20, features=data.features[:1], context=[3])
    vary(predict, budgets(2), groups=[None, 3, [3.0, "new"], [1, 2, 3], [[1], [2]], [{}, {}]])
    newcomers = decide(budgets(), groups=np.arange(40) + 3, **covariates())[:4]
    call(post.log_score, newcomers)
    call(what_if, post, newcomers, Change("heat", plus=5))
    fitted(decide(budgets()), family="gaussian")
    fitted(decide(budgets(m=2, name="ii"), groups=np.arange(40)), family="gaussian")
    fitted(decide(network(), np.full(9, 2.0)), family="gaussian")
    call(sio.fit_posterior, decide(choices(), spread=2), family="gaussian", max_sweeps=300)
    vary(fit_briefly, decide(budgets(2, 201), np.ones(201), T=2), family=["gaussian", None])
    vary(fixed(fit_briefly, family=None), data, method=["ep", "mcmc", "best"])


@case
def gaussian_unidentified():
    fitted(decide(choices(upper=[1, 1, 1, 0]), [1, 1, -9, 0]), thorough=True, family="gaussian")
    two_sets = LinearPrograms(A_eq=[[1] * 4], b_eq=np.resize([1, 3], (40, 1)), bounds=(0, 1))
    anchors = {"known": {"tea": 9, "oats": 0}}
    fitted(decide(two_sets, [9, 9, 0, 0]), thorough=True, anchors=anchors, family="gaussian")
    fitted(decide(choices(), groups=np.arange(40) % 4, **covariates()), family="gaussian")


@case
def forecasts():
    data = decide(budgets())
    post, rows = call(fit_briefly, data), np.array([[1, -1, 2, 1], [1, 1, 1, 1e-5]])
    general = LinearPrograms(rows, [2, 3], [[1, 1, 0, 0]], [1], bounds=(-1, 2))
    unbounded = LinearPrograms([[1, 1, 1, 0]], [2])
    for each in (budgets(2), budgets(2, m=3), general, unbounded, choices()):
        forecast = call(post.predict, each, draws=40)
        call(forecast.interval, 0.8)
        vary(forecast.outcomes, t=[0, 9])
        call(sio.what_if, post, each, Change("upper", "tea", to=0.5), simulations=800)
        call(sio.check_fit, post, decide(each[0], [3, 2, 1, -3], 0.5, T=4), draws=100)
    for items in (ITEMS[::-1], ITEMS[2::-1], ["tea", "new"]):
        some = decide(budgets(2, len(items)), TASTES[: len(items)], T=2, items=items)
        call(post.predict, some, draws=20)
        call(post.log_score, some)
        call(what_if, post, data[:2], {"other": some})
    impossible = LinearPrograms.budget([1] * 4, -1)
    vary(post.predict, programs=[3, choices("min"), budgets()[:0], budgets(2, 3), impossible])
    vary(fixed(post.predict, draws=5), data[:2], draws=[0, 10**10], groups=[1], context=[[1, 2]])
    vary(post.log_score, data=[budgets(), decide(budgets(), noise_sd=0.1, noise=0.1)[:2]])


@case
def questions():
    data = decide(budgets())
    post, base, dearer = call(fit_briefly, data), data[:3], Change("price", "tea", times=1.2)
    for name in ("budget", "b_ub[0]", "A_ub[0]", "lower", "Upper", "prize"):
        vary(what_if, post, base, scenarios=[Change(name, plus=0.1), Change(name, "jam", to=2)])
    vary(what_if, post, base, scenarios=[None, 3, {"baseline": dearer}, [dearer] * 2, budgets(2)])
    vary(what_if, post, base, scenarios=[Change("budget", to=-1), Change("price", "x", to=1)])
    vary(what_if, post, base, dearer, weight=["price", "budget"], groups=[1], level=[0.5, 2])
    vary(fixed(Change, what="price"), times=[None, np.nan, "a", 2])
    vary(fixed(what_if, post=post, baseline=base), post=[sio.fit_robust], baseline=[3, base[:0]])
    absent = LinearPrograms.budget([1] * 4, 2, upper=[[np.inf, 1, 0, 0], [np.inf, 0, 0, 1]])
    vary(what_if, post, absent, scenarios=[Change("upper", item, plus=1) for item in ITEMS])
    curve = fixed(sio.demand_curve, item="tea", simulations=4000)
    vary(plots.demand, call(curve, post, base, times=[0.5, 1, 2]), items=[None, ["x"]])
    vary(curve, post, base, plus=[[0, 1], 1], to=[[], [1, 2]])
    call(curve, post, base, times=[1], to=[1])
    elasticities = fixed(sio.elasticities, simulations=4000)
    call(plots.elasticities, call(elasticities, post, base))
    vary(elasticities, post, absent, what=["budget"], items=[[], ["tea"]], step=[2])
    call(plots.checks, call(sio.check_fit, post, decide(budgets(), -TASTES), draws=100))
    fits = {"all": post, "few": call(fit_briefly, data[:8]), "flat": np.full(6, -2.0)}
    vary(fixed(sio.compare_fits, held_out=data[:6]), fits=[fits, [post], {"short": [0.0]}])
    call(sio.compare_fits, fits, decide(budgets(), groups=np.arange(40) % 3)[:6])


@case
def tables():
    basket = {"quantity": [1, 1, 0, 0, 1, 1, 1, 0, 1], "upper": 1}
    rules = {"price": 1, "budget": 3, "use_fat": [1, 2, 3], "limit_fat": 6, "atleast_fat": 2}
    rules |= {"use_salt": [1, 2, 1], "equal_salt": np.repeat([3, 3, 2], 3), "choose": 2}
    data = call(sio.read_decisions, table(**basket, **rules))
    post = fitted(data, thorough=True)
    for name in [*rules, "fat", "salt", "A_eq[0]", "b_eq[1]", "b_ub[2]"]:
        for times in (0.7, 1.1):
            call(sio.what_if, post, data[:1], Change(name, times=times), simulations=800)
    broken = {"budget": 1, "limit_fat": 1, "atleast_fat": 5, "equal_salt": 1, "choose": 1}
    for name, value in broken.items():
        call(sio.read_decisions, table(**basket, **rules | {name: value}), resolution=0)
    call(sio.read_decisions, table(**basket, **rules | {"budget": 1}))
    for extra in ({}, {"price": 1}, {"integer": 1}, {"group": 7, "feature_a": 1, "context_b": 2}):
        call(sio.read_decisions, table(**basket, **extra, other=1))
        call(post.predict, call(sio.read_programs, table(choose=1, **extra)[::-1]), draws=9)
    shoppers = sio.example("shoppers")[:24].replace({"milk": "café", "bread": "Müsli €"})
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"):
        shoppers.to_csv("t.csv", sep=";", decimal=",", index=False, encoding=encoding)
        call(sio.read_decisions, "t.csv")
    Path("t.csv.gz").write_bytes(gzip.compress(Path("t.csv").read_bytes()))
    shoppers.to_excel("t.xlsx", index=False)
    vary(sio.read_decisions, source=["t.csv.gz", "t.xlsx", "absent.csv", 3, table(quantity="a")])
    vary(sio.read_decisions, shoppers, sense=["min"], noise=[0.1], columns=[{"budget": None}])
    vary(sio.example, name=["shoppers", "absent"])


@case
def model_files():
    Path("plant.lp").write_text(MODEL)
    Path("plant.mps").write_text(MPS)
    wide = pd.DataFrame({"chairs": [3, 0, 3], "stools": [2.5, 6, 0], "rhs_wood": [None, 6, 6]})
    data = call(sio.read_decisions, wide.assign(desks=wide["chairs"]), program="plant.lp")
    post = fitted(data, thorough=True)
    names = ["rhs_wood", "limit_wood", "use_wood", "atleast_orders", "orders", "equal_glue"]
    for name in [*names, "price"]:
        call(sio.what_if, post, data[:1], Change(name, plus=0.5), simulations=800)
    for x in ([0, 0, 0], [3, 0, 1], [3, 9, 3]):
        wrong = pd.DataFrame([x], columns=["chairs", "stools", "desks"])
        call(sio.read_decisions, wrong, program="plant.lp")
    vary(sio.read_decisions, wide, program=["plant.lp", "plant.mps", "absent.lp"])
    data = call(sio.read_decisions, wide[["chairs"]].assign(stools=[2, 1, 0]), program="plant.mps")
    changes = [Change(name, plus=-0.5) for name in ("wood", "limit_wood", "atleast_wood")]
    vary(what_if, call(fit_briefly, data), data, scenarios=changes)
    call(sio.read_programs, wide[["rhs_wood"]], program="plant.lp")


@case
def robust():
    mixed, _ = call(paper.corrupt, budgets(60), TASTES, 0.2)
    rivals, _ = call(paper.corrupt, budgets(60), TASTES, 0.5, corruption=TASTES[::-1])
    noisy = decide(budgets(), spread=0.1, noise_sd=0.03, noise="estimate")
    unseen = decide(choices("min", [1, 1, 1, 0]), spread=0.4)
    for data in (mixed, rivals, noisy, decide(budgets(), TASTES * 0), unseen):
        examine(fit := call(sio.fit_robust, data), data, thorough=True)
    call(sio.write_report, fit, unseen, "r.html", per="tea")
    vary(sio.fit_robust, data=[decide(network(), np.full(9, 2.0), 0.3), decide(budgets(m=3))])
    call(noisy.explained_by, TASTES)
    follow, descend = online.FollowTheLeader, online.GradientDescent
    learners = [online.RobustLeader(4), follow(4), follow(4, domain="simplex"), descend(4)]
    for learner in [*learners, descend(4, domain="ball", radius=2, horizon=9, averaged=True)]:
        for data in (mixed[:1], mixed[1:20], noisy[:5], unseen, 3):
            call(learner.update, data)
            LINES.append(text(learner.direction))
    for learner in (follow, descend):
        vary(learner, 4, domain=["cube"], sense=["up"])


@case
def papers():
    data, _ = call(paper.simulate, call(paper.design, "i", 4, 40), TASTES, 5)
    examine(post := call(paper.algorithm3, data, iterations=60, points=500), data)
    call(paper.algorithm4, data, iterations=60)
    call(call(paper.maximum_likelihood, data, max_sweeps=400).summary)
    vary(paper.propose, post, 2, among=["budget", "any", budgets(5), "all"])
    ample = call(paper.in_blocks, LinearPrograms.budget(np.ones((40, 2)), 9, upper=1), 4)
    vary(paper.match_signs, decide(ample, TASTES - 1), kappa=[None, 3])
    vary(fixed(paper.total_variation, draws=50), budgets(3), TASTES, second=[-TASTES, [1, 2]])
    vary(fixed(paper.design, n=3, T=2), name=["ii", "iii", "iv"])
    vary(fixed(paper.corrupt, delta=0.5), budgets(4), TASTES, corruption=["simplex"], delta=[2])
    for setting in ("gaussian", "corrupted", "online", "other"):
        small = {"sizes": [3], "trials": 2, "T": 12, "fresh": 20}
        designs = dict(list(experiments.DESIGNS.items())[:1])
        if result := call(experiments.compare, setting, designs=designs, **small):
            call(result.summary)
            call(result.table)


@case
def bandits():
    features, Link = np.random.default_rng(0).normal(size=(5, 2)), bandit.Link
    known = {"method": "exact", "priors": bandit.Priors(noise_sd=0.5)}
    conjugate = {"method": "exact", "priors": bandit.Priors(conjugate=True), "latent_dim": 0}
    curved = {"method": "gibbs", "link": "logistic", "average": 2}
    for options in ({}, known, conjugate, curved, {"link": Link.affine(scale=0.01)}):
        policy = call(bandit.LatentBandit, features, **options)
        for reward in np.linspace(0.1, 0.9, 8).tolist():
            call(policy.update, call(policy.choose), reward)
        call(policy.save, "policy.json")
        call(contents, "policy.json")
        for each in (policy, call(bandit.LatentBandit.load, "policy.json"), pickled(policy)):
            vary(each.choose, available=[None, [1, 3], [], [9]])
        call(policy.sample, draws=5, chains=1)
    vary(policy.update, 0, reward=[np.nan, "a"])
    vary(bandit.LatentBandit, features, method=["exact", "best"], link=["probit"], sweeps=[0])


@case
def files():
    found = Path(sio.__file__).parents[1].glob("tests/**/format-*")
    for path in sorted(found, key=lambda path: path.name):
        Path(path.name).write_bytes(path.read_bytes())
        if fit := call(sio.load, path.name):
            call(fit.summary)
            call(fit.save, "again.nc")
            call(contents, "again.nc")
    call(call(bandit.LatentBandit.load, "format-1-bandit.json").choose)
    with h5netcdf.File("format-1.nc", "a") as file:
        file["siolib"].attrs["format_version"] = 99
    vary(sio.load, path=["format-1.nc", "absent.nc"])


@case
def processes():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        vary(fit_briefly, decide(budgets()), executor=[None, pool])
        call(fit_briefly, decide(budgets(), **covariates()), family="gaussian", executor=pool)


def shell(command):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            status = main(command.split())
        except SystemExit as stop:
            status = stop.code
    notes = re.sub(r"\r.*\n?", "", err.getvalue())  # less the progress bars
    LINES.append(f"{out.getvalue()}--- standard error\n{notes}")
    return status


@case
def command_line():
    call(shell, "example shoppers all.csv")
    shoppers = pd.read_csv("all.csv")[:180]
    shoppers.assign(group=shoppers.index // 36, feature_ad=shoppers.index % 5).to_csv("f.csv")
    shoppers.to_csv("s.csv", index=False)
    shoppers[:12].drop(columns="quantity").to_csv("p.csv", index=False)
    table(price=[1, 1, 0], budget=1).to_csv("new.csv", index=False)
    for model, options in {
        "vmf": "s.csv --max-sweeps 200 --known bread=3",
        "gaussian": "f.csv --max-sweeps 100 --per milk",
        "robust": "s.csv",
    }.items():
        for output in ("--json", f"--out {model}"):
            call(shell, f"fit {options} --model {model} --seed 0 {output}")
        for rest in ("p.csv --json", "f.csv --out p.xlsx", "new.csv", "p.csv --out no/p.csv"):
            call(shell, f"predict {model} {rest} --draws 20 --seed 0")
        vary(contents, path=[*sorted(Path(model).iterdir()), "p.xlsx"])
    for wrong in ("--known a", "--known a=1 --known a=2", "--per x", "--column a", "--out s.csv"):
        call(shell, f"fit s.csv {wrong}")
    for rest in ("--max-sweeps 9", "--per milk", "--noise 0.1 --json"):
        call(shell, f"fit s.csv --model robust --seed 0 {rest}")
    for rest in ("--known bread=-1", "--noise estimate --json", "--column quantity="):
        call(shell, f"fit s.csv --max-sweeps 50 --seed 0 {rest}")
    for command in ("example shoppers s.csv", "predict vmf p.csv --out p.txt", "predict no p.csv"):
        call(shell, command)
    vary(shell, command=["", "--version", "-h", "fit -h", "predict -h", "fit s.csv --model t"])


def record(folder, names):
    plt.switch_backend("agg")
    os.environ["COLUMNS"] = "100"  # of the command's help
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        LINES.clear()
        with TemporaryDirectory() as scratch, chdir(scratch):
            try:
                CASES[name]()
            except Exception as error:  # the record so far shows why
                LINES.append(f"STOPPED {error!r}")
                print(f"{name} stopped early: {error!r}", file=sys.stderr)
        whole = re.sub(r" at 0x[0-9a-f]+", "", "\n".join(LINES)).replace(scratch, ".")
        (folder / f"{name}.txt").write_text(whole + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(CASES):
        sys.exit(f"Usage: record.py FOLDER [NAME ...]\nThe names are: {' '.join(CASES)}")
    record(Path(sys.argv[1]), sys.argv[2:] or CASES)
