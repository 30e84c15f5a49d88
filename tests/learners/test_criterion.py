"""A user's .sql file takes the place of the gain ratio in `fcql`'s selection."""

import pytest

import fcqldb
from fcqldb.learners import criterion
from tests.support.audited_runs import open_agent

RAREST = (
    "-- Fewest states.\nSELECT candidate_id, -sum(matched) AS score FROM class_counts GROUP BY 1;"
)
BIRTHS = "SELECT rule, tick FROM feature_events WHERE kind = 'adopted'"


def test_the_users_score_selects_and_its_text_outlives_the_file(db, tmp_path):
    file = tmp_path / "rarest.sql"
    file.write_bytes(RAREST.replace("\n", "\r\n").encode("utf-8-sig"))
    with open_agent(db, "fcql", criterion=file) as agent:
        agent.learn(steps=100)
    file.write_text("SELECT 1 AS candidate_id, 1 AS score")
    with pytest.raises(fcqldb.Error, match="cannot resume"):
        open_agent(db, "fcql", criterion=str(file))
    file.unlink()
    with open_agent(db, "fcql") as agent, open_agent(tmp_path / "paper.db", "fcql") as paper:
        scores = agent.learn(steps=300).sql(
            "SELECT score, -sum(matched) AS matched"
            " FROM feature_events JOIN event_class_counts USING (event_id) GROUP BY event_id"
        )
        assert len(scores) > 3
        assert scores["score"].tolist() == scores["matched"].tolist()
        assert not agent.sql(BIRTHS).equals(paper.learn(steps=300).sql(BIRTHS))
        assert agent.run.settings["criterion"] == RAREST + "\n"
        assert agent.verify().ok


def test_a_candidate_without_a_score_is_never_adopted(db):
    pairs = "SELECT candidate_id, iif(arity = 2, 1, NULL) AS score FROM candidates"
    with open_agent(db, "fcql", criterion=pairs) as agent:
        assert set(agent.learn(steps=600).sql("SELECT arity FROM feature_lives")["arity"]) == {2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("absent.sql", "Cannot read the criterion absent.sql"),
        ("", "one SELECT"),
        ("DELETE FROM step", "one SELECT"),
        (RAREST + " DROP TABLE step;", "one statement"),
        ("SELECT candidate_id FROM candidates", "no such column: score"),
        ("SELECT candidate_id, 1 AS score FROM candidate", "no such table"),
        ("SELECT candidate_id, random() AS score FROM candidates", "uses random"),
        (RAREST + " " * 100_000, "at most 100,000 characters"),
    ],
    ids=range(8),
)
def test_a_bad_criterion_is_refused_before_a_file_is_made(db, text, message):
    with pytest.raises(fcqldb.Error, match=message):
        open_agent(db, "fcql", criterion=text)
    assert not db.exists()


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ("'high'", "give a finite number"),
        ("9e999", "give a finite number"),
        ("json('{')", "criterion failed: malformed JSON"),
        (
            "(WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT * FROM n) SELECT count(*) FROM n)",
            "finish",
        ),
    ],
)
def test_a_criterion_that_fails_in_use_leaves_a_sound_file(db, score, message, monkeypatch):
    monkeypatch.setattr(criterion, "MAX_INSTRUCTIONS", 500_000)
    text = f"SELECT candidate_id, {score} AS score FROM candidates"
    with open_agent(db, "fcql", criterion=text) as agent:
        agent.learn(steps=3)
        with pytest.raises(fcqldb.Error, match=message):
            agent.learn(steps=300)
        assert agent.summary()["steps"] >= 3
        assert agent.verify().ok
