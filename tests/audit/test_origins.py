"""Where `audit` says that a rule came from, and how it tells drafts from what was published."""

from contextlib import closing

import pytest

import fcqldb
from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.drafts import CHOOSE, SCORE, Draft, Entry, Member
from fcqldb.rules.policy import LOG
from fcqldb.rules.text import parse_rule
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.drafts import Result, publish_features, record_contest, write_draft
from fcqldb.store.writer import TERMINATED, Evidence, Rival, Store
from tests.store.test_formats import unpack
from tests.support.audited_runs import open_agent
from tests.support.made_policies import made


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    """A draft every ten steps. The second is published at step 25, and the third at step 30."""
    path = tmp_path_factory.mktemp("origins") / "run.db"
    made(path, [Attribute(name, "category") for name in "xyz"], ["a", "b"], drawing={}).close()
    found = Evidence(
        gain_ratio=0.5, score=4.0, reason="it helps", rivals=[Rival("z = 2", 0.6, 1.5)],
        class_counts=[("over", 3, 4), ("under", 1, 5)],
    )  # fmt: skip
    with closing(Database(path, write=True)) as database, database.transaction():
        store = Store(database)

        def wait(steps):
            for _ in range(steps):
                store.log_step((1, 0, 0), 0, None, 0.0, (1, 0, 0), TERMINATED, LOG, None, None)

        def write(kind, values, new):
            rules = {text: parse_rule(text, store.run.attributes) for text in values}
            entries = [
                Entry(
                    SCORE if kind == "model" else CHOOSE, text, "a", False, f"IF {text} THEN a",
                    value, None, 7, None, [Member(rules[text], 0, value)],
                )
                for text, value in values.items()
            ]  # fmt: skip
            draft = Draft(entries, ArrayScorecard([], [], [], []), [], {})
            return write_draft(store, draft, kind, None, {rules[t]: found for t in new}), draft

        wait(10)
        write("model", {"x = 1": 0.25, "y = 1": 0.5}, new=["x = 1", "y = 1"])
        wait(10)
        key, draft = write("short", {"x = 1": 1.0}, new=["x = 1"])
        wait(5)
        record_contest(store, key, False, Result(2, 8.0, 0, 6.0, False, 3.0), True, "better")
        publish_features(store, draft)
        wait(5)
        key, draft = write("short", {"x = 1 AND z = 0": 1.0}, new=["x = 1 AND z = 0"])
        record_contest(store, key, False, Result(), True, "it was steered")
        publish_features(store, draft)
    with fcqldb.open(path) as knowledge:
        yield knowledge


def test_a_published_feature_has_its_drafts_its_contest_and_its_removal(drafted):
    found = drafted.audit("x = 1")
    assert found.headline == (
        f"Feature {found.feature_id}, x = 1. It was first found after step 10. "
        "The search chose it again after step 20 (episode 20), because it helps. "
        "It held in 4 of the 9 examples judged. It beat z = 2, with a score of 4 against 1.5. "
        "It was published after step 25, in a short policy that a contest found better: "
        "its return was 8, against 6 for the policy until then. "
        "Of the 2 drafts that had it, one was published. "
        "The first had it as a model's feature after step 10, with a support of 7 steps. "
        "It was removed after step 30 (episode 30), "
        "because the newly published policy does without it."
    )
    assert found.values[["tick", "value"]].to_numpy().tolist() == [[25, 1.0]]
    assert found.drafts[["tick", "published"]].to_numpy().tolist() == [[10, 0], [20, 1]]
    assert found.events["kind"].tolist() == ["drafted", "drafted", "adopted", "removed"]


def test_a_live_feature_has_its_nearest_and_its_line(drafted):
    headline = drafted.audit("z = 0 AND x = 1").headline
    assert f"nearest to feature {drafted.audit('x = 1').feature_id}, x = 1." in headline
    assert "played no contest, because it was steered." in headline
    assert headline.endswith("It is live, and the policy says: IF x = 1 AND z = 0 THEN a")


def test_a_rule_that_was_only_in_drafts_is_labelled(drafted):
    for found in (drafted.audit("y = 1"), drafted.as_of(steps=22).audit("x = 1")):
        assert found.headline.startswith("Draft rule")
        assert found.life[["origin", "live"]].to_numpy().tolist() == [["drafted", 0]]
        assert found.rivals["rule"].tolist() == ["z = 2"]
        assert found.values.empty and not found.drafts["published"].any()
    assert found.support["steps"].tolist() == [22]
    with pytest.raises(fcqldb.Error, match="even in a draft"):
        drafted.as_of(steps=9).audit("y = 1")


def test_an_old_file_shows_only_published_values(db):
    with fcqldb.open(unpack(db, 2, "maze")) as old:
        found = old.audit("up_1 = enemy")
        assert found.values["tick"].tolist() == [132, 232, 562, 1164]
        assert found.updates["value"].tolist() == found.values["value"].tolist()
        for tick, value in found.values[["tick", "value"]].itertuples(index=False):
            sql = "SELECT value FROM feature_values WHERE feature_id = 29 AND action_name = 'up'"
            assert old.as_of(steps=tick).sql(sql)["value"].tolist() == [value]
        for drafts in (found.drafts, old.audit("ACTION_1 = enemy").drafts):
            assert drafts.query("published == 0")["tick"].tolist() == [732, 1432, 1832, 2332]
        # The last draft to be published is that of step 1,032.
        late = old.sql("SELECT feature_id FROM feature_lives WHERE born_tick > 1032")["feature_id"]
        assert set(old.lineage().query("origin == 'drafted'")["feature_id"]) == set(late)
        never = old.audit(int(late[0]))
        assert never.headline.startswith("Draft rule")
        assert never.values.empty and never.updates.empty


def test_what_the_user_wrote_is_not_credited_to_the_search(db):
    start = "NEVER right IF lock = 2\nIF lamp = 1 THEN middle\nELSE left"
    with open_agent(db, "fitted", start=start, features="noise = 0") as agent:
        agent.learn(steps=2)
        said = {
            "lamp = 1": "It comes from the starting policy.",
            "lock = 2": "It comes from the starting policy.",
            "noise = 0": "The user gave it before the first step.",
            agent.add("noise = 1"): "The user added it after step 2 (episode 1).",
            agent.forbid("left", "lamp = 2", reason="wet paint"): (
                "The user forbade left where it holds, after step 2 (episode 1): wet paint."
            ),
            agent.ban("lock = 1"): "The user banned this rule after step 2 (episode 1).",
        }
        for feature, sentence in said.items():
            assert sentence in agent.audit(feature).headline


def test_a_family_is_found_by_its_text(db):
    with fcqldb.Agent(db, start="AVOID ACTION IF ACTION_1 = enemy\nELSE up") as agent:
        found = agent.audit("ACTION_1 = enemy")
    assert found.drafts[["held_as", "published"]].to_numpy().tolist() == [
        ["short policy's line", 1]
    ]
    assert "It is in the published policy now." in found.headline
    assert found.headline.endswith("AVOID ACTION IF ACTION_1 = enemy")


@pytest.mark.parametrize(
    ("name", "feature", "words"),
    [
        ("log", 2, "ruled out high where it holds, after step 600 (episode 600): no support"),
        ("list", 1, "It was written by simplify, from log.db."),
    ],
)
def test_cautions_and_lists_say_who_made_them(db, name, feature, words):
    with fcqldb.open(unpack(db, 2, name)) as old:
        assert words in old.audit(feature).headline
