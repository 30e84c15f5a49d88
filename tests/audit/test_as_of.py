"""`as_of` shows a run exactly as one that was stopped there."""

import itertools
import random

import pytest

import fcqldb
from tests.support.audited_runs import ALL_LEARNERS, Doors, open_agent

OBSERVATIONS = [list(seen) for seen in itertools.product(range(3), repeat=3)]
# States are numbered and never change, so later ones show too.
TIMELESS = (
    "horizon",
    "policy_horizon",
    "state_attributes",
    "rule_matches",
    "feature_matches",
    "baseline_values",
    "draft_inputs",
    "draft_scores",
    "model_values",
)


def snapshot(knowledge):
    """Every public view that has a time, and the policy."""
    views = knowledge.database.driver.execute("SELECT name FROM sqlite_schema WHERE type = 'view'")
    found = {
        name: sorted(knowledge.database.driver.execute(f"SELECT * FROM {name}"), key=repr)
        for (name,) in views.fetchall()
        if name not in TIMELESS
    }
    with knowledge.at_tick(knowledge.horizon if knowledge.horizon is not None else 1e18) as fresh:
        found["policy"] = [fresh.action_values(seen).tolist() for seen in OBSERVATIONS]
    return found | {"summary": repr(knowledge.summary())}


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_as_of_equals_a_run_stopped_there(tmp_path, learner):
    draws = random.Random(learner)
    stops = [{"episodes": 0}, *({"episodes": n} for n in sorted(draws.sample(range(1, 25), 2)))]
    stops.append({"steps": draws.randrange(200, 230)})
    with open_agent(tmp_path / "long.db", learner) as long:
        long.learn(steps=300)
        for stop in stops:
            with open_agent(tmp_path / "short.db", learner) as short:
                expected = snapshot(short.learn(**stop))
            with long.as_of(stop.get("episodes"), steps=stop.get("steps")) as past:
                assert snapshot(past) == expected


def test_steering_after_an_episode_belongs_to_the_next(db):
    with open_agent(db, "fcql") as agent:
        agent.learn(episodes=5).forbid("left", "lock = 2")
        agent.learn(episodes=6)
        assert [len(agent.as_of(n).sql("SELECT * FROM prohibitions")) for n in (5, 6)] == [0, 1]


def test_the_past_of_an_agent_reads_observations_by_its_function(db):
    with fcqldb.Agent(db, Doors(), "q-learning", attributes=lambda o, _: {"sum": o[0] + o[1]}) as a:
        expected = a.learn(episodes=10).action_values([1, 0, 2])
        assert a.learn(episodes=20).as_of(10).action_values([1, 0, 2]).equals(expected)


def test_the_past_can_be_evaluated_and_exported(db):
    with fcqldb.Agent(db, learner="fcql", delay=20) as agent:
        played, exported = agent.learn(episodes=20).evaluate(5), agent.export("python")
        past = agent.learn(episodes=40).as_of(20)
        assert past.evaluate(5).equals(played)
        assert past.export("python") == exported != agent.export("python")


def test_commands_take_as_of(tmp_path, cli):
    for name, episodes in (("short.db", 30), ("long.db", 45)):
        cli("train", tmp_path / name, "--learner=fcql", "--set=delay=20", "--episodes", episodes)
    for command, *rest in (
        ["features"],
        ["audit"],
        ["query", "learning_curve"],
        ["evaluate", "--episodes", 3],
    ):
        past = cli(command, tmp_path / "long.db", *rest, "--as-of", 30).stdout
        assert past == cli(command, tmp_path / "short.db", *rest).stdout
        assert past != cli(command, tmp_path / "long.db", *rest).stdout
    assert "completed 30 episodes" in cli("features", tmp_path / "short.db", "--as-of=31").stderr


@pytest.mark.parametrize(
    "given", [{}, {"episode": -1}, {"episode": 1.5}, {"episode": 1, "steps": 1}, {"steps": 99}]
)
def test_a_time_that_is_not_in_the_run_is_refused(db, given):
    with open_agent(db, "q-learning") as agent, pytest.raises(fcqldb.Error, match=r"episode|steps"):
        agent.learn(episodes=2).as_of(**given)
