"""A task is scored by its reward a step until one of its episodes terminates."""

import json
import re

import gymnasium as gym
import pytest
from scipy.stats import sem, t

import fcqldb
from fcqldb.experiments.comparisons import summarise_files


class Meter(gym.Env):
    """The nth step since it was made pays n. From step `ends_from` on, every tenth terminates."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def __init__(self, ends_from=10**9):
        self.ends_from, self.steps = ends_from, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, self.steps, self.steps >= self.ends_from and self.steps % 10 == 0, False, {}


gym.register("Meter-v0", Meter)


def trained(path, steps, seed=0, **options):
    return fcqldb.Agent(path, "Meter-v0", "q-learning", seed, **options).learn(steps=steps)


def score(knowledge, last=100):
    summary = knowledge.summary(last)
    return summary["measure"], summary["recent_reward_per_step"], summary["recent_steps"]


def test_an_episode_that_goes_on_is_scored_everywhere(db, cli):
    result = cli("train", db, "--env", "Meter-v0", "--learner", "q-learning", "--steps", 1500)
    assert "Reward a step over the last 1,500 steps: 750.5 " in result.stdout
    assert re.search(r"Reward a step +750 ", result.stderr)
    with fcqldb.open(db) as run, run.as_of(steps=100) as past:
        assert score(run, last=1) == ("reward a step", 1400.5, 200)
        assert score(past) == ("reward a step", 50.5, 100)
        assert run.query("reward_curve").to_numpy().tolist() == [[1000, 500.5], [1500, 1250.5]]
        page = run.report(db.with_suffix(".html")).read_text("utf-8")
    assert "Reward a step, last 1,500 steps" in page
    assert "<title>Steps 26 to 50: 38</title>" in page


def test_the_first_termination_changes_the_measure(db, cli):
    with trained(db, 29, max_steps=10, env_kwargs={"ends_from": 30}) as agent:
        assert score(agent, last=1) == ("reward a step", 20, 19)
        assert score(agent.learn(steps=30)) == ("return", None, None)
        assert agent.query("learning_curve").to_numpy().tolist() == [[3, 30, 155, 15.5, "return"]]
        with agent.as_of(2) as past:
            assert score(past) == ("reward a step", 10.5, 20)
    assert "per_step" not in cli("evaluate", db, "--episodes", 1).stdout
    assert "a step" not in cli("train", db, "--steps", 40).output


def test_dropped_steps_still_count(db):
    with trained(db, 1000, max_steps=10, keep_steps=50) as agent:
        assert len(agent.sql("SELECT * FROM steps")) < 500
        assert score(agent) == ("reward a step", 500.5, 1000)


def test_a_callback_gets_the_rate_beside_four_fields(db):
    seen = []
    with trained(db, 0, max_steps=4) as agent:
        agent.learn(2, callback=lambda episode: seen.append((*episode, episode.reward_per_step)))
    assert seen == [(1, 4, 10, 4, 2.5), (2, 4, 26, 8, 6.5)]


def test_evaluate_gives_the_rate_with_its_interval(db, cli):
    trained(db, 4, max_steps=4).close()
    greedy, _ = json.loads(cli("evaluate", db, "--episodes", 3, "--format", "json").stdout)
    assert (greedy["mean_return"], greedy["reward_per_step"]) == (26, 6.5)
    expected = t.interval(0.95, 2, 6.5, sem([2.5, 6.5, 10.5]))
    assert (greedy["per_step_low"], greedy["per_step_high"]) == pytest.approx(expected)


def test_long_episodes_weigh_more_in_the_rate(db):
    with trained(db, 0, max_steps=8, env_kwargs={"ends_from": 1}) as agent:
        played = agent.evaluate(2)
    assert played["steps"].tolist() == [8, 2]
    assert played.attrs["reward_per_step"] == pytest.approx(5.5)


def test_a_sweep_labels_each_task_and_draws_the_rate(tmp_path):
    plan = {
        "env": "Meter-v0", "learner": "q-learning", "seeds": 2, "steps": 500, "last": 1,
        "grid": {"env_kwargs.ends_from": [1, 600]}, "evaluation": {"episodes": 1, "max_steps": 9},
    }  # fmt: skip
    summary = fcqldb.sweep(plan, tmp_path, workers=1)
    ending, endless = summary.table().to_dict("records")
    assert (ending["measure"], ending["final_return"]) == ("return", 4955)
    figures = ["measure", "reward_per_step", "per_step_low", "evaluated_per_step"]
    assert [endless[name] for name in figures] == ["reward a step", 400.5, 400.5, 5]
    curve = summary.curves("steps").query("quantity == 'reward_per_step'")
    assert set(curve["variant"]) == {endless["variant"]}
    assert curve["mean"].tolist() == pytest.approx([n - 4.5 for n in range(10, 501, 10)])
    assert (tmp_path / "reward-a-step-by-steps.png").exists()


def test_the_variants_of_a_task_share_its_measure(tmp_path):
    files = [tmp_path / f"{name}.db" for name in "ab"]
    for path, steps, max_steps in zip(files, (20, 40), (5, 10), strict=True):
        trained(path, steps, max_steps=max_steps, env_kwargs={"ends_from": 30}).close()
    alone = summarise_files(files[:1], tmp_path / "out", 100)
    assert alone.table()["reward_per_step"].tolist() == [10.5]
    both = summarise_files(files, tmp_path / "out", 100)
    assert both.sql("SELECT measure FROM runs")["measure"].tolist() == ["return", "return"]
    assert {"measure", "reward_per_step"}.isdisjoint(both.table())
    assert "reward_per_step" not in set(both.curves("steps")["quantity"])
