"""The retention limit frees old steps, and changes nothing that is learned."""

from ast import literal_eval

import pytest
from gymnasium import spaces

import fcqldb
from tests.support.crashes import contents, train
from tests.support.toy_envs import Guess
from tests.support.whole_runs import STEPS, every_learner, learned, unbroken

SHORTENED = {"steps", "state_attributes", "feature_matches", "rule_matches"}
# These describe a sample of the steps that are kept. What was learned is in `feature_effects`.
SAMPLED = {"sampled_choices", "rules"}


@every_learner
def test_only_old_steps_and_their_states_go(db, learner):
    train(db, learner, 401, keep_steps=100)
    train(db, learner, STEPS)
    found, whole = learned(db), unbroken(learner, STEPS)
    spans = found.pop("reward_spans"), whole["reward_spans"]
    for column in (2, 3):  # Dropped steps are merged, and keep their number and their reward.
        assert (
            len({round(sum(literal_eval(row)[column] for row in rows), 6) for rows in spans}) == 1
        )
    changed = {name for name in found if found[name] != whole[name]}
    assert changed <= SHORTENED | SAMPLED | {"retention"}
    for name in SHORTENED:
        assert set(found[name]) <= set(whole[name])
    with fcqldb.open(db) as knowledge:
        steps = knowledge.sql("SELECT * FROM steps ORDER BY tick")
        assert steps["tick"].tolist() == list(range(STEPS - len(steps) + 1, STEPS + 1))
        assert steps["step"][0] == 1
        assert 100 <= len(steps) < STEPS
        needed = {*steps["state_id"], *steps["next_state_id"]}
        for view in ("q_values", "feature_events"):
            needed |= set(knowledge.sql(f"SELECT state_id FROM {view}")["state_id"].dropna())
        assert needed <= set(knowledge.sql("SELECT state_id FROM state_attributes")["state_id"])
        assert knowledge.verify().ok


def test_a_resumed_run_drops_the_same_rows(db, tmp_path):
    for steps in (250, 555, STEPS):
        train(db, "fcql", steps, keep_steps=100)
    train(tmp_path / "whole.db", "fcql", STEPS, keep_steps=100)
    assert contents(db, "table") == contents(tmp_path / "whole.db", "table")


def test_freed_space_is_used_again(tmp_path):
    growth = {}
    for keep_steps in (0, 200):
        path, sizes = tmp_path / f"{keep_steps}.db", []
        for steps in (1000, 4000):
            env = Guess(spaces.MultiBinary(20), answer=lambda _: None)
            with fcqldb.Agent(path, env, "fcql", keep_steps=keep_steps) as agent:
                agent.learn(steps=steps)
            sizes.append(path.stat().st_size)
        growth[keep_steps] = sizes[1] - sizes[0]
    assert growth[200] < growth[0] / 4


def test_the_limit_can_be_set_later_and_lifted(db, cli):
    def kept():
        return len(contents(db)["steps"])

    train(db, "fcql", 1000)
    assert kept() == 1000
    cli("train", db, "--steps", 1200, "--keep-steps", 100)
    shortened = kept()
    assert 100 <= shortened < 500
    assert "retention limit" in cli("verify", db).stdout
    cli("train", db, "--steps", 2200, "--keep-steps", 0)
    assert kept() == shortened + 1000
    with pytest.raises(fcqldb.Error, match="keep_steps must be a whole number"):
        fcqldb.Agent(db, keep_steps=-1)
