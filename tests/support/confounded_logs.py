"""Logs in which something sways both the action and the reward. `effect` is what `treat` gains."""

import gymnasium as gym
import numpy as np
import pandas as pd

_START = pd.Timestamp("2026-01-01")


def _log(random, score, level, effect, **columns):
    """`score` is the log-odds of `treat`, and `level` the mean reward without it."""
    treated = random.random(len(score)) < np.clip(1 / (1 + np.exp(-score)), 0.03, 0.97)
    reward = level + effect * treated + random.normal(size=len(score))
    rows = {**columns, "tenure": random.integers(60, size=len(score))}
    return pd.DataFrame({**rows, "action": np.where(treated, "treat", "control"), "reward": reward})


def seasons(random, effect=0.0, size=2500):
    day = random.integers(730, size=size)
    wave = np.sin(day * 2 * np.pi / 365)
    return _log(random, 1.5 * wave, wave, effect, day=_START + pd.to_timedelta(day, "D"))


def evenings(random, effect=0.0, size=2500):
    times = _START + pd.to_timedelta(random.integers(90 * 86400, size=size), "s")
    late = np.asarray(times.hour >= 17)
    return _log(random, 2.0 * late - 1, 1.0 * late, effect, seen=times.astype(str))


def campaign_days(random, effect=0.0, size=2500):
    day, push = random.integers(120, size=size), random.normal(size=120)
    return _log(random, push[day], push[day], effect, day=_START + pd.to_timedelta(day, "D"))


def region_by_region(random, effect=0.0, size=2500):
    day, region = random.integers(360, size=size), random.integers(4, size=size)
    is_live, level = day > 70 * (region + 1), day / 180 + region / 2
    dates, names = _START + pd.to_timedelta(day, "D"), np.array([*"NESW"])[region]
    return _log(random, 3.0 * is_live - 1.5, level, effect, day=dates, region=names)


def extremes(random, effect=0.0, size=2500):
    x = random.normal(size=size).round(2)
    return _log(random, x**2 - 1, 0.7 * x**2, effect, x=x)


def interaction(random, effect=0.0, size=2500):
    x, y = random.normal(size=(2, size)).round(2)
    both = (x > 0) & (y > 0)
    return _log(random, 2.5 * both - 1, 1.5 * both, effect, x=x, y=y)


def clinics(random, effect=0.0, size=2500):
    clinic, quality = random.integers(40, size=size), random.normal(size=40)
    names = [f"C{number}" for number in clinic]
    return _log(random, quality[clinic], quality[clinic], effect, clinic=names)


def frail_patients(random, effect=0.0, size=2500):
    who, frailty = random.integers(500, size=size), random.normal(size=500)
    return _log(random, frailty[who], -frailty[who], effect, patient_id=who)


def classrooms(random, effect=0.0, size=2500):
    """Whole classes are treated, and nothing in the column's name says that it is an id."""
    room, level, is_treated = random.integers(100, size=size), *random.normal(size=(2, 100))
    log = _log(random, np.zeros(size), level[room], 0.0, room=[f"R{number}" for number in room])
    log["action"] = np.where(is_treated[room] > 0, "treat", "control")
    log["floor"] = random.integers(30, size=100)[room]
    return log.assign(reward=log["reward"] + effect * (is_treated[room] > 0))


def rare_sales(random, effect=0.0, size=6000):
    shop, quality = random.integers(200, size=size), random.normal(size=200)
    log = _log(random, quality[shop], 0.0, 0.0, shop_id=shop)
    chance = 0.04 * np.exp(0.8 * quality[shop]) + effect * (log["action"] == "treat")
    return log.assign(reward=(random.random(size) < chance).astype(int))


def three_offers(random, effect=0.0, size=2500):
    time = random.random(size)
    action = np.clip(3 * time + random.normal(0, 0.8, size), 0, 2.9).astype(int)
    log = _log(random, time, 2 * time, 0.0, day=_START + pd.to_timedelta(time * 300 // 1, "D"))
    names = np.array(["control", "other", "treat"])[action]
    return log.assign(action=names, reward=log["reward"] + effect * (action == 2))


def few_states(random, effect=0.0, size=2500):
    """Each state recurs often enough for the Q table."""
    time, plan = random.random(size), random.choice([*"abcdef"], size)
    slope = np.where(plan < "d", 4, -4) * (time - 0.5)
    days = _START + pd.to_timedelta(time * 300 // 1, "D")
    return _log(random, slope, 2 * time, effect, day=days, plan=plan).drop(columns="tenure")


def numbered_branches(random, effect=0.0, size=2500):
    """Nothing but its values says that the number is a label."""
    branch, quality = random.integers(300, size=size), random.normal(size=300)
    return _log(random, quality[branch], quality[branch], effect, branch=branch + 100)


def numbered_rooms(random, effect=0.0, size=2500):
    log = classrooms(random, effect, size)
    return log.assign(room=log["room"].str[1:].astype(int))


CONFOUNDED = [
    seasons, evenings, campaign_days, region_by_region, extremes, interaction, clinics,
    frail_patients, classrooms, rare_sales, three_offers, few_states, numbered_branches,
    numbered_rooms,
]  # fmt: skip


class Tenures(gym.Env):
    """The attribute and the actions of `seasons`, for an agent that only steers."""

    attribute_names, action_names = ("tenure",), ("control", "treat")
    observation_space, action_space = gym.spaces.Box(0, 60, (1,)), gym.spaces.Discrete(2)
