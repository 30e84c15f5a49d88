"""Small logs whose right answers are known."""

import numpy as np
import pandas as pd


def dosing_log(size=300, seed=0):
    """A high dose earns 1.5, or -1.25 for a smoker. A low dose earns 0."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame(
        {
            "weight": random.normal(75, 10, size).round(1),
            "region": random.choice(["NA", "EU", "Zürich"], size),
            "smoker": random.random(size) < 0.4,
            "dose": random.choice(["low", "high"], size),
        }
    )
    return log.assign(outcome=(log["dose"] == "high") * np.where(log["smoker"], -1.25, 1.5) + 0.0)


def rows(knowledge, sql, *parameters):
    """A query's rows as tuples, with None for NULL."""
    frame = knowledge.sql(sql, parameters)
    return [tuple(row) for row in frame.astype(object).where(frame.notna(), None).to_numpy()]


def contents(knowledge):
    """What a fit stored and learned, leaving out where it came from."""
    queries = [
        "SELECT state_id, attribute, value FROM state_attributes",
        "SELECT episode, state_id, action, reward, next_state_id, held_out FROM steps",
        "SELECT rule, action, value FROM policy_values",
    ]
    return [rows(knowledge, query) for query in queries]
