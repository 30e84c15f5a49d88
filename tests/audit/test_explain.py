"""`explain` gives the values and probabilities that were acted on, and what they are made of."""

import json
import math
import random

import pytest

import fcqldb
from fcqldb.rules.policy import FixedPolicy, Policy
from tests.support.audited_runs import ALL_LEARNERS, Doors, open_agent, scalar

LIT = {"lamp": 1, "lock": 0, "noise": 0}


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_a_logged_step_is_explained_by_what_the_loop_used(db, learner, monkeypatch):
    # `fitted` acts on a policy that remembers its answers.
    kind = FixedPolicy if learner == "fitted" else Policy
    used, real = [], kind.probabilities

    def watched(policy, state, allowed):
        case, probabilities = real(policy, state, allowed)
        used.append((list(policy.values(state)), probabilities))
        return case, probabilities

    class Watched(Doors):
        def step(self, action):
            acted.append(used[-1])
            return super().step(action)

    acted = []
    with monkeypatch.context() as patch, open_agent(db, learner, Watched()) as agent:
        patch.setattr(kind, "probabilities", watched)
        agent.learn(steps=203)
        agent.forbid("left", "lock = 1")
        agent.learn(steps=300)
    with fcqldb.open(db) as knowledge:
        steps = knowledge.sql("SELECT * FROM steps ORDER BY tick")
        for index in [0, 202, 203, *random.Random(learner).sample(range(300), 3)]:
            step, (values, probabilities) = steps.iloc[index], acted[index]
            found = knowledge.explain(episode=step["episode"], step=step["step"])
            assert found.actions.get("score", found.values).tolist() == values
            assert found.probabilities.tolist() == probabilities
            assert found.probabilities[step["action"]] == pytest.approx(step["probability"])
            assert found.action == step["action"]
            added = found.contributions.groupby("action")["contribution"].sum()
            added = added.reindex([10, 11, 12], fill_value=0.0)
            assert added.tolist() == pytest.approx(found.values.tolist(), rel=1e-12)


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_a_new_observation_is_explained_as_predict_decides_it(db, learner):
    with open_agent(db, learner) as agent:
        agent.learn(steps=300)
    before = db.read_bytes()
    draws, memory = random.Random(2), None
    with fcqldb.open(db) as knowledge:
        for _ in range(4):
            seen = [draws.randrange(4) for _ in range(3)]  # The value 3 was never met.
            given = {"state": memory, "reward": 0.0}
            mask = draws.choice([None, [1, 0, 1], [0, 1, 1]])
            found = knowledge.explain(seen, action_mask=mask, **given)
            assert found.values.equals(knowledge.action_values(seen, **given))
            action, memory = knowledge.predict(seen, deterministic=True, action_mask=mask, **given)
            assert found.action == action
            assert found.probabilities.sum() == pytest.approx(1)
    assert db.read_bytes() == before


def test_equation_3_by_hand(db):
    with open_agent(db, "fcql", features=["lamp = 1", "lock = 0"]) as agent:
        with agent.writing() as loop, loop.store.between_steps():
            lamp, lock = loop.store.policy.features.values()
            loop.store.set_f(lamp, 1, 0.8)
            loop.store.set_f(lock, 1, 0.4)
            loop.store.set_f(lock, 2, -0.4)
        agent.forbid("left", "noise = 0", reason="jammed")
        found = agent.explain(LIT)
    middle, right = math.exp(2) + math.exp(1), 1 + math.exp(-1)
    assert found.probabilities.tolist() == pytest.approx(
        [0, middle / (middle + right), right / (middle + right)]
    )
    assert found.rows["rule"].tolist() == ["lamp = 1", "lock = 0"]
    assert found.contributions["value"].tolist() == [0, 0.8, 0, 0, 0.4, -0.4]
    assert found.contributions["contribution"].tolist() == [0, 0.8, 0, 0, 0, 0]
    assert found.prohibitions[["forbids", "reason"]].to_numpy().tolist() == [["left", "jammed"]]
    assert found.actions["allowed"].tolist() == [False, True, True]


def test_a_table_row_that_a_feature_overrides_is_shown_as_such(db):
    with open_agent(db, "fcql", construction=False) as agent:
        agent.learn(steps=200)
        assert agent.explain(LIT).rows["decides"].tolist() == [1]
        agent.add("lamp = 1")
        rows = agent.explain(LIT).rows
    assert rows[["rule", "decides"]].to_numpy().tolist() == [["lamp = 1", 1], ["(Q-table row)", 0]]


def test_the_command_takes_pairs_json_or_a_step(db, cli):
    with open_agent(db, "fcql") as agent:
        agent.learn(episodes=30)
        values, early = agent.action_values(LIT), agent.as_of(2).action_values(LIT)
        chance = scalar(agent, "SELECT probability FROM steps WHERE episode = 20 AND step = 2")

    def actions(*words):
        return json.loads(cli("explain", db, *words, "--format", "json").stdout)["actions"]

    for words in (["lamp=1", "lock=0", "noise=0"], ["[1, 0, 0]"], [json.dumps(LIT)]):
        assert [row["value"] for row in actions(*words)] == values.tolist()
    assert [row["value"] for row in actions("[1,0,0]", "--as-of", 2)] == early.tolist()
    assert [row["probability"] for row in actions("[1,0,0]", "--mask", "001")] == [0, 0, 1]
    logged = actions("--episode", 20, "--step", 2)
    assert [row["probability"] for row in logged if row["taken"]] == [chance]
    assert "The greedy action is middle" in cli("explain", db, "[1,0,0]").stdout
    for words, message in [
        ([], "Give either an observation"),
        (["--episode", 31], "no episode 31: the log has 30"),
        (["--episode", 3, "--step", 9], "no step 9"),
        (["--episode", 3, "--as-of", 2], "no episode 3: the log has 2"),
        (["lamp=1"], "lock"),
        (["[1,"], "neither NAME=VALUE nor JSON"),
        (["[1,0,0]", "--mask", "000"], "allows no action"),
        (["[1,0,0]", "--format", "csv"], "--section"),
        (["[1,0,0]", "--section", "action"], "Did you mean 'actions'"),
    ]:
        result = cli("explain", db, *words)
        assert result.exit_code == 1
        assert message in result.stderr
