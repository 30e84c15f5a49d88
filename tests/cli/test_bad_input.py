"""Bad input gets an error that names its cause, and changes nothing that was committed."""

import math

import pytest
from gymnasium import spaces

import fcqldb
from tests.support.crashes import contents, train
from tests.support.toy_envs import Guess, Meddling
from tests.support.whole_runs import RUNS, STEPS, agent_of, assert_unbroken, every_learner


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--env Nowhere-v0", "Nowhere"),
        ("--env no_such_module:Env-v0", "no_such_module"),
        ("--env-set colour=red", "colour"),
        ("--learner fcq", "Did you mean 'fcql'"),
        ("--learner fcql --set dicsount=0.5", "Did you mean 'discount'"),
        ("--learner fcql --set discount=2", "discount=2"),
        ("--learner fcql --set discount=NaN", "discount=nan"),
        ("--learner fcql --set features=up_9=food", "Unknown attribute 'up_9'"),
        ("--set discount", "NAME=VALUE"),
        ("--set seed=3", "not a learner's setting"),
        ("--set attributes=3", "not a learner's setting"),
        ("--env Pendulum-v1", "continuous (Box) actions"),
        ("--learner fcql --env CartPole-v1", "needs discrete observations"),
        ("--episodes 1 --steps 1", "not both"),
    ],
)
def test_a_run_that_cannot_start_leaves_no_file(db, cli, options, message):
    result = cli("train", db, *options.split())
    assert result.exit_code == 1
    assert message in result.stderr
    assert list(db.parent.iterdir()) == []


def test_an_unsupported_observation_space(db):
    with pytest.raises(fcqldb.Error, match="Sequence observations are not supported"):
        fcqldb.Agent(db, Guess(spaces.Sequence(spaces.Discrete(2))))


@pytest.mark.parametrize("target", [{"steps": -1}, {"episodes": 1.5}, {"steps": "ten"}])
def test_a_bad_target(db, target):
    with agent_of(db, "fcql") as agent, pytest.raises(fcqldb.Error, match="whole number"):
        agent.learn(**target)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 0.5}, "discount 0.9"),
        ({"seed": 1}, "seed 0"),
        ({"learner": "q-learning"}, "learner 'fcql'"),
        ({"env": "Taxi-v4"}, "environment 'fcqldb/FoodMaze-v0'"),
        ({"env": Guess()}, "observation space"),
        ({"attributes": list("abcdefghi")}, "observation space"),
    ],
)
def test_a_resume_as_something_else(db, change, message):
    train(db, "fcql", 30)
    before = contents(db, "table")
    with pytest.raises(fcqldb.Error, match=message):
        fcqldb.Agent(db, **change)
    assert contents(db, "table") == before
    assert list(db.parent.iterdir()) == [db]


def test_a_resume_with_other_actions(db):
    fcqldb.Agent(db, Guess(), "fcql").close()
    with pytest.raises(fcqldb.Error, match="action space"):
        fcqldb.Agent(db, Guess(actions=spaces.Discrete(2, start=1)))


@pytest.mark.parametrize("reward", [math.nan, math.inf, -math.inf, None, "much"])
def test_a_reward_that_is_no_finite_number_names_its_step(db, reward):
    env = Meddling(Guess(), 24, lambda outcome: (outcome[0], reward, *outcome[2:]))
    with fcqldb.Agent(db, env, "fcql") as agent:
        with pytest.raises(fcqldb.Error, match="Episode 3, step 4"):
            agent.learn(steps=50)
        assert agent.summary()["steps"] == 23


@every_learner
def test_a_failing_environment_loses_no_step(db, learner):
    def fail(_):
        raise RuntimeError("the simulator fell over")

    with agent_of(db, learner, env=Meddling(RUNS[learner]["env"], 437, fail)) as agent:
        with pytest.raises(fcqldb.Error, match="RuntimeError: the simulator fell over") as raised:
            agent.learn(steps=STEPS)
        assert isinstance(raised.value.__cause__, RuntimeError)
        assert agent.summary()["steps"] == 436
        agent.learn(steps=STEPS)
    assert_unbroken(db, learner)


def test_too_many_distinct_rewards_for_fcql(db):
    env = Guess()
    env.step = lambda action: (0, env.np_random.random(), False, False, {})
    with (
        fcqldb.Agent(db, env, "fcql") as agent,
        pytest.raises(fcqldb.Error, match="reward_classes"),
    ):
        agent.learn(steps=50)


def test_a_closed_agent_says_so(db):
    with agent_of(db, "fcql") as agent:
        pass
    agent.close()
    for use in (agent.features, agent.learn, lambda: agent.predict([0] * 9)):
        with pytest.raises(fcqldb.Error, match="closed"):
            use()
