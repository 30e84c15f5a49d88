"""A page shows the result of `evaluate` or `assess`, and advises only what works."""

import gymnasium as gym
import pytest
from scipy import stats

import fcqldb
from tests.report.reading import figures
from tests.support.decision_logs import dosing_log


def test_an_evaluation_is_shown_with_its_yardsticks(maze, show, cli, tmp_path):
    played = maze.evaluate(3)
    page, returns = show(maze, evaluation=played), played["total_reward"]
    low, high = stats.t.interval(0.95, 2, returns.mean(), returns.sem())
    text = page.inner_text("#score")
    assert figures(page, "#score")["Return of this policy"] == f"{returns.mean():.4g}"
    assert f"3 new episodes with sampled actions. 95% interval {low:.4g} to {high:.4g}" in text
    bare = maze.evaluate(3, yardsticks=False)
    assert f"To compare: chance {played.attrs['chance_return']:.4g}; always " in text
    assert "--evaluate" not in text
    assert "To compare" not in show(maze, evaluation=bare).inner_text("#score")

    assert cli("report", maze.path, tmp_path / "cli.html", "--evaluate", "3").exit_code == 0
    assert (tmp_path / "cli.html").read_bytes() == maze.report(
        tmp_path / "python.html", evaluation=played
    ).read_bytes()


def test_one_episode_has_no_interval(maze, show):
    assert "interval" not in show(maze, evaluation=maze.evaluate(1)).inner_text("#score")


def test_an_assessment_takes_the_place_of_the_verdict(fit, show, cli, tmp_path):
    log = tmp_path / "later.csv"
    dosing_log(300, seed=7).eval("outcome = outcome + 0.5").to_csv(log, index=False)
    found = fit.assess(log)
    page = show(fit, assessment=found)
    assert figures(page, "#verdict")["This policy"] == f"{found['policy_value'][0]:.4g}"
    assert "Assessed on later.csv" in page.inner_text("#verdict")
    assert "evaluate" not in page.inner_text("main")
    assert cli("report", fit.path, tmp_path / "cli.html", "--log", log).exit_code == 0
    assert (tmp_path / "cli.html").read_bytes() == (tmp_path / "page.html").read_bytes()


def test_an_environment_that_cannot_be_rebuilt(db, show, cli):
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))
    with fcqldb.Agent(db, env) as agent:
        text = show(agent.learn(episodes=2)).inner_text("#score")
        assert "fcqldb " not in text
        assert "evaluation=agent.evaluate()" in text
        assert "2 new episodes" in show(agent, evaluation=agent.evaluate(2)).inner_text("#score")
    assert "--env" in cli("report", db, "--evaluate", "2").stderr
    assert "--evaluate" in cli("report", db, "--env", "CartPole-v1").stderr
    assert cli("report", db, "--evaluate", "2", "--env", "CartPole-v1").exit_code == 0


@pytest.mark.parametrize("name", ["evaluation", "assessment"])
def test_another_table_is_refused(maze, tmp_path, name):
    with pytest.raises(fcqldb.Error, match=f"{name}= takes the DataFrame"):
        maze.report(tmp_path / "page.html", **{name: maze.rules()})
    assert list(tmp_path.iterdir()) == []
