"""The stored live run and the longer runs of `fitted`, with what was recorded of each."""

from random import Random

import gymnasium as gym

import fcqldb

TRAINED = {"maze": ("fcqldb/FoodMaze-v0", 2500), "pole": ("CartPole-v1", 1200)}
NAMES = ("live", *TRAINED)
PENDING = ("order-296", "order-297", "order-298", "order-299")
CUSTOMERS = [{"plan": plan, "age": age} for plan in ("basic", "plus", None) for age in (20, 50, 75)]


def serve(live, orders):
    """A coupon pays on the basic plan. Every fifth customer cannot get a gift."""
    for order in orders:
        draws = Random(order)
        customer = {"plan": draws.choice(["basic", "plus"]), "age": draws.randint(18, 80)}
        allowed = None if order % 5 else ["none", "coupon"]
        decision = live.decide(customer, f"order-{order}", allowed=allowed)
        helps = (decision.action == "coupon") == (customer["plan"] == "basic")
        if decision.key not in PENDING:
            live.reward(decision.key, float(draws.random() < (0.8 if helps else 0.2)))


def write(folder):
    """Returns the files by name."""
    paths = {name: folder / f"{name}.db" for name in NAMES}
    with fcqldb.Live(paths["live"], ["none", "coupon", "gift"], seed=0) as live:
        serve(live, range(300))
    for name, (env, steps) in TRAINED.items():
        with fcqldb.Agent(paths[name], env) as agent:
            agent.learn(steps=steps)
    return paths


def decisions(name, path):
    """The greedy action and the actions' values for some observations."""
    observations, options = CUSTOMERS, {"action_mask": [1, 1, 1]}
    if name in TRAINED:
        env, options = gym.make(TRAINED[name][0]), {}
        observations = [env.reset(seed=seed)[0] for seed in range(20)]
    with fcqldb.open(path) as kb:
        actions = [kb.predict(each, deterministic=True, **options)[0] for each in observations]
        values = [kb.action_values(each).tolist() for each in observations]
    return [[str(action), *row] for action, row in zip(actions, values, strict=True)]
