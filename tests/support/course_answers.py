"""Answers that students might give, by function: slips in the solution, and other right methods."""

# Each pair is a piece of the solution, and the mistake that replaces it.
WRONG = {
    "stack": [("-identity", "identity"), ("[b, upper,", "[b, upper * 0 + 1,")],
    "active_normals": [
        ("/ lengths <= tolerance", "<= tolerance"),
        ("<= tolerance", "== 0"),
        (" / lengths[touching, None]", ""),
    ],
    "facets": [("inv(N).T", "inv(N)"), ("np.linalg.inv(N).T", "N"), ("axis=1", "axis=0")],
    "in_cone": [
        ("c / np.linalg.norm(c)", "c"),
        ("N.T", "N[: len(c)].T"),
        ("return", "return np.all(np.linalg.lstsq(N.T, c)[0] >= 0)  #"),
    ],
    "budget_explains": [
        ("x < 1 - 1e-9", "x < 1e-9"),
        ("min(at_most, 0)", "at_most"),
        ("initial=0", "initial=-np.inf"),
    ],
    "cone_share": [("standard_normal(", "uniform(-1, 1, "), ("np.all", "np.any")],
    "common_objective": [("> 1e-9", ">= -1e-9"), ("(-1, 1)", "(0, 1)")],
    "log_normaliser": [
        ("np.log(special.ive(n / 2 - 1, kappa)) + kappa", "np.log(special.iv(n / 2 - 1, kappa))"),
        ("kappa == 0", "False"),
    ],
    "log_arc": [("exponent.max()", "kappa"), ("(high - low)", "(min(high, np.pi) - low)")],
    "simulate_log_arc": [(" / scaled.mean() /", " /"), ("(high - low) * ", "")],
    "log_likelihood": [("sum(", "(lambda logs: np.log(np.exp(list(logs)).prod()))(")],
    "threshold": [("two_halves(alpha)", "two_halves(np.pi / 4)")],
    "best_direction": [
        ("grid, gap =", "return optimize.minimize(lambda v: depth(v[0]), [0.0]).x[0]  #"),
        ("grid, gap =", "return optimize.minimize_scalar(depth, bounds=(-np.pi, np.pi)).x  #"),
    ],
    "posterior_mean": [
        ("mass @ np.cos(grid), mass @ np.sin(grid)", "np.cos(mass @ grid), np.sin(mass @ grid)"),
        ("special.softmax(", "(lambda logs: np.exp(logs) / np.exp(logs).sum())("),
    ],
    "reflect": [
        ("return", "return min(max(value, low), high)  #"),
        ("return", "return min(max(value, 2 * low - value), 2 * high - value)  #"),
    ],
    "metropolis": [
        ("reflect(", "np.clip("),
        (
            "proposal = reflect(",
            "while not low < (proposal := state + step * rng.normal()) < high: pass  #",
        ),
        ("state, height = proposal, proposed_height", "state = proposal"),
        ("chain[k] = state", "chain[k] = proposal"),
    ],
    "sample_objectives": [
        ("(phi - low) % (2 * np.pi) <= high - low", "(low <= phi) & (phi <= high)"),
        ("return psi", "return np.clip(rng.vonmises(phi, kappa, len(arcs)), low, high)"),
    ],
    "sample_direction": [("abs(resultant)", "len(psi)"), ("np.angle(resultant)", "psi.mean()")],
    "gibbs": [
        ("len(arcs) * ", ""),
        ("kappa = metropolis", "_ = metropolis"),
        ("psi = sample_objectives(arcs, phi, kappa, rng)", "psi = rng.uniform(*arcs.T)"),
    ],
    "split_rhat": [("np.split(chains, 2, axis=1)", "[chains]"), (".var(ddof=1)", ".var()")],
    "effective_size": [("chain - chain.mean()", "chain"), ("2 * rho", "rho")],
    "walls": [(" / np.linalg.norm(steps, axis=2, keepdims=True)", ""), ("/ prices", "* prices")],
    "margins": [(" / np.linalg.norm(c)", "")],
    "explained": [("> gamma", ">= gamma")],
    "suboptimality": [(", initial=0", "")],
    "smoothed": [(" * np.linalg.norm(c)", ""), (".prod(", ".min(")],
    "fit": [
        ("guesses =", "return V.mean(axis=(0, 1))  #"),
        ("guesses =", "return -np.eye(4)[0]  #"),
        (
            "guesses =",
            "return max(rng.dirichlet([1] * 4, 500), key=lambda c: "  # a convex loss
            "(V @ c).min(axis=1).clip(max=0).sum())  #",
        ),
    ],
    "centre": [("return shortest", "shortest = rows.mean(axis=0)\n    return shortest")],
    "onto_simplex": [("return", "return y.clip(1e-12) / y.clip(1e-12).sum()  #")],
    "descend": [("- slope", "+ slope"), ("n * t", "n * T"), ("n * t", "n * (t + 1)")],
    "regret": [("expected[offers].max(axis=1)", "expected.max()")],
    "posterior": [("tau**2", "tau"), ("sigma**2", "sigma"), ("features @ features.T + ", "")],
    "expected_reward": [("return", "return link(m)  #"), ("sigma[:, None]", "sigma[:, None] ** 2")],
    "choose": [
        ("np.linalg.cholesky(covariance) @", "np.diag(covariance) ** 0.5 *"),
        ("np.linalg.cholesky(covariance) @", "0 *"),
        ("expected_reward(link, drawn[offer], sigma[offer])", "drawn[offer]"),
        ("return offer[", "return np.arange(2)["),
    ],
    "play": [
        ("inverse(pull(arms[t]))", "pull(arms[t])"),
        ("arms[:t], scores[:t]", "arms[:0], scores[:0]"),
    ],
}

RIGHT = {
    "in_cone": [
        """
def in_cone(N, c):
    c = c / np.linalg.norm(c)
    return optimize.linprog(np.zeros(len(N)), A_eq=N.T, b_eq=c).status == 0"""
    ],
    "budget_explains": [
        """
def budget_explains(prices, budget, x, c):
    return in_cone(active_normals(*stack(prices[None], np.array([budget]), x * 0 + 1), x), c)"""
    ],
    "common_objective": [
        """
def common_objective(V):
    return optimize.linprog(0 * V[0], A_ub=-V, b_ub=-np.ones(len(V)), bounds=(None, None)).x"""
    ],
    "log_arc": [
        """
def log_arc(low, high, phi, kappa):
    psi = low + (high - low) * (np.arange(20_000) + 0.5) / 20_000
    total = special.logsumexp(kappa * np.cos(psi - phi), b=(high - low) / 20_000)
    return total + log_normaliser(2, kappa)"""
    ],
    "metropolis": [
        """
def metropolis(log_p, start, step, low, high, draws, rng):
    chain = [start]
    for shock, u in zip(rng.normal(0, step, draws), rng.random(draws)):
        new = reflect(chain[-1] + shock, low, high)
        chain.append(new if np.log(u) < log_p(new) - log_p(chain[-1]) else chain[-1])
    return chain[1:]"""
    ],
    "sample_objectives": [
        """
def sample_objectives(arcs, phi, kappa, rng):
    psi = []
    for low, high in arcs:
        grid = np.linspace(low, high, 400)
        height = np.exp(kappa * np.cos(grid - phi))
        below = np.append(0, np.cumsum(height[1:] + height[:-1]))
        psi.append(np.interp(rng.random() * below[-1], below, grid))
    return np.array(psi)"""
    ],
    "fit": [
        """
def fit(V, rng):
    best = np.ones(4)
    for spread in np.geomspace(1, 0.02, 25):
        tries = np.vstack([best, best * np.exp(rng.normal(0, spread, (100, 4)))])
        best = tries[np.all(V @ tries.T > 0, axis=1).sum(axis=0).argmax()]
    return best"""
    ],
    "onto_simplex": [
        """
def onto_simplex(y):
    low, high = y.min() - 1, y.max()
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(y - middle, 0).sum() > 1 else (low, middle)
    return np.maximum(y - low, 0)"""
    ],
    "choose": [
        """
def choose(mean, covariance, sigma, link, offer, rng):
    worth = expected_reward(link, rng.multivariate_normal(mean, covariance), sigma)
    return max(offer.tolist(), key=worth.__getitem__)"""
    ],
}
