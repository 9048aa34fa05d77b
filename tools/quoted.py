"""Names for the stored results that the README and the manual quote. See numbers.py."""

from functools import partial

from tools.columns import Column, Number

# The paper's tables, at 25 items. The labels left are a design and an estimator.
gaussian = Column("10_experiments/table_1_gaussian", "mean").percent(25)
table_1 = gaussian("value")
table_1_corrupted = Column("10_experiments/table_1_corrupted", "mean").percent(25, "accuracy")
online = Column("10_experiments/table_2", "mean")(25)
table_2 = online.percent("running accuracy")
one_draw = Column("10_experiments/sampler_or_estimator", "mean").percent("Gibbs, one draw", "value")

rate = Column("06_concentration/rates", "rate")
recovery = Column("06_concentration/recovery", "mean")
em = Column("04_maximum_likelihood/coverage", "mean").percent
noisy = Column("11_noisy_decisions/coverage", "covered").percent
needed = Column("13_choosing_constraints/adaptive", "Decisions needed")
grid = Column("case_studies/5_generators/coverage", "coverage").percent
grid_simulations = Column("case_studies/5_generators/coverage", "simulations")
bias = partial(Column, "14_gaussian_family/bias")

# Held-out scores. The label left is a model.
SCORES = {
    "yogurt": "12_context_and_choice/yogurt_scores",
    "households": "case_studies/1_yogurt/scores",
    "diaries": "16_diminishing_returns/scores",
    "electricity": "case_studies/2_electricity/scores",
    "swissmetro": "case_studies/3_types/scores",
    "baskets": "case_studies/4_baskets/scores",
    "sushi": "case_studies/6_sushi/scores",
    "ballots": "case_studies/7_ballots/scores",
    "taxis": "case_studies/8_taxis/scores",
}
taxis_lead = Column(SCORES["taxis"], "lead")

identity = Column("bandits/3_comparison/identity", "regret")
logistic = Column("bandits/3_comparison/logistic", "regret")
ratings = Column("bandits/3_comparison/ratings", "regret")
seller = Column("bandits/4_seller/regret", "regret")

# `make bench` and `make verify`.
panel_seconds = Column("benchmarks/choices", "CPU s")
default_seconds = Column("benchmarks/default", "CPU s")("default")
default_memory = Column("benchmarks/default", "peak MB", 1e-3)("default")
verified = Column("verify/results", "value")
covered = verified.percent("default coverage", "covered")


def contest(part: str, measure: str, method: str) -> Number:
    """The mean over a benchmark's data sets."""
    return Column(f"benchmarks/{part}", measure)(method).mean


def score(data: str, model: str) -> Column:
    return Column(SCORES[data], "score")(model)


def lead(data: str, ours: str, peer: str) -> Number:
    """Our paired lead. Differences are stored from the best model, so that must be one of these."""
    mine, theirs = (Column(SCORES[data], "difference")(model).only for model in (ours, peer))
    if mine.value and theirs.value:
        raise LookupError(f"neither {ours} nor {peer} is the best model")
    return Number(mine.value - theirs.value, mine.se or theirs.se)


def best_on_profit(customers: str) -> Number:
    """The least regret among the seller's policies that see profit alone."""
    ours = seller(customers, "Thompson on baskets").only
    return min(regret for regret in seller(customers).numbers if regret != ours)
