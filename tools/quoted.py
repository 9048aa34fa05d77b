"""Names for the stored results that the README and the manual quote. See numbers.py."""

from functools import partial

from tools import FIGURES
from tools.columns import Column, Number
from tools.manifests import read_manifest


def parameter(folder: str, name: str) -> float:
    return read_manifest(FIGURES / folder)["parameters"][name]


def notebooks() -> list[str]:
    """The folders that `make figures` writes."""
    folders = (path.name for path in sorted(FIGURES.glob("*/")))
    return [name for name in folders if "notebook" in read_manifest(FIGURES / name)]


def minutes(*folders: str) -> float:
    return sum(read_manifest(FIGURES / name)["cpu_seconds"] for name in folders) / 60


# The paper's tables, at 25 items. The labels left are a design and an estimator.
table_1 = Column("5_1_tables/table_1_gaussian", "mean").percent(25, "value")
table_1_corrupted = Column("5_1_tables/table_1_corrupted", "mean").percent(25, "accuracy")
online = Column("5_1_tables/table_2", "mean")(25)
table_2 = online.percent("running accuracy")

# The labels are a check, a case and a measure.
verified = Column("verify/results", "value")

yogurt_budget = Column("5_3_choice_models/scores", "mean")
yogurt = Column("6_shoppers/scores", "score")
yogurt_gap = Column("6_shoppers/scores", "difference")
electricity = Column("6_electricity/scores", "score")
electricity_gap = Column("6_electricity/scores", "difference")
sushi = Column("6_sushi/scores", "score")
sushi_gap = Column("6_sushi/scores", "difference")
ballots = Column("6_ballots/scores", "score")
ballots_gap = Column("6_ballots/scores", "difference")
ballots_gain = Column("6_ballots/gains", "gain")
taxis = Column("6_taxis/scores", "score")
taxis_lead = Column("6_taxis/scores", "lead")
caravan = Column("6_baskets/scores", "score")
caravan_gap = Column("6_baskets/scores", "difference")
grid = Column("6_generators/coverage", "coverage").percent
grid_simulations = Column("6_generators/coverage", "simulations")

identity = Column("7_bandits_compared/identity", "regret")
logistic = Column("7_bandits_compared/logistic", "regret")
ratings = Column("7_bandits_compared/ratings", "regret")
radius_needed = Column("7_bandits_regret/radius", "mean").percent
seller = partial(Column, "7_seller/regret")

rate = Column("3_2_posterior_concentration/rates", "rate")
recovery = Column("3_2_posterior_concentration/recovery", "mean")
noisy = partial(Column, "5_2_noisy_decisions/coverage")
noisy_robust = partial(Column, "5_2_noisy_decisions/robust", times=100)
context = Column("5_2_context/coverage", "mean").percent
em = Column("5_3_maximum_likelihood/coverage", "mean").percent
blocks = Column("5_3_chosen_constraints/blocks", "value").percent
needed = Column("5_3_adaptive_design/adaptive", "Decisions needed")
time_use = Column("5_4_diminishing_returns/scores", "score")
time_use_gap = Column("5_4_diminishing_returns/scores", "difference")
time_use_gain = Column("5_4_diminishing_returns/gains", "gain")

nuts = partial(Column, "8_benchmarks/nuts")
corrupted = partial(Column, "8_benchmarks/corrupted")
knapsacks = partial(Column, "8_benchmarks/knapsacks")
choices = partial(Column, "8_benchmarks/choices")
large = partial(Column, "8_benchmarks/large")


def best_on_profit(customers: str) -> Number:
    """The least regret of the seller's policies that see profit alone, GCL-PSMC's aside."""
    regrets = seller("regret")(customers)
    ours = [regrets(policy).only for policy in ("Thompson on baskets", "GCL-PSMC on profit")]
    return min(regret for regret in regrets.numbers if regret not in ours)


def target(number: int, place: int = 0) -> Number:
    """A benchmark's target has one measure or several, in the order of targets.csv."""
    rows = Column("8_benchmarks/targets", "target").numbers
    values = Column("8_benchmarks/targets", "value").numbers
    return [value for row, value in zip(rows, values, strict=True) if row.value == number][place]


def over_mabwiser(method: str) -> float:
    seconds = Column("8_benchmarks/bandit", "CPU s")
    return seconds("MABWiser LinTS, one regression").mean.value / seconds(method).mean.value
