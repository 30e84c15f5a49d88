"""What the views, `explain`, `predict` and the evidence say of a draft is what the draft does."""

import itertools
from random import Random

import numpy as np
import pandas as pd
import pytest

from fcqldb.logs import predict
from fcqldb.logs.assessing.contrasts import Comparer
from fcqldb.logs.assessing.decisions import Decider, ask
from fcqldb.logs.assessing.evidence import evidence_rows
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.logs.judging import _Opened
from fcqldb.rules.policy import LOG
from fcqldb.rules.scorecard import Number, Term, Wave
from fcqldb.rules.text import parse_rule
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.states import read_states
from fcqldb.store.writer import TERMINATED
from fcqldb.training.policy_text import printed_lines
from tests.support.made_policies import made
from tests.support.shown_drafts import draft, entry, publish
from tests.training.test_rule_lines import changing, visit

WEAR = [Attribute("wear", "number")]
ACTIONS = ["keep", "mend", "replace"]
WORN = [(float(wear),) for wear in range(20)]
SLOPE = Number(0, 5.0, 0.0, 30.0)


def machine_model(run):
    """`keep` is worth 9 - wear, `mend` 2 and 3 more from a wear of 10, `replace` cos(wear)."""
    return draft(
        run, [entry(run, "score", "wear > 9", {"mend": 3}, effect=3, error=1, share=0.25)],
        [(), SLOPE], [Wave(0.0, [(1, 1.0)])],
        [Term(0, 0, 9.0), Term(1, 0, -1.0), Term(0, 1, 2.0), Term(2, 2, 1.0)], variance=4.0,
    )  # fmt: skip


def machine_policy(run):
    entries = [
        entry(run, "avoid", "wear > 14", {"keep": -2}, "AVOID keep IF wear > 14", -2, None, 0.25),
        entry(
            run, "choose", "wear > 17", {"replace": 1}, "IF wear > 17 THEN replace", 1, None, 0.1
        ),
        entry(run, "else", "TRUE", {}, "ELSE the highest score:", share=0.9),
        entry(run, "score", "TRUE", {"keep": 4}, "keep: +4", 4),
        entry(run, "slope", "wear", {}, "mend: +0.5 * wear", 0.5)._replace(contrast="mend"),
    ]
    return draft(run, entries, [SLOPE], terms=[Term(0, 1, 0.5)], size=3)


@pytest.fixture
def machine(db):
    with made(db, WEAR, ACTIONS, prohibitions=[("wear <= 1", 2)], visited=WORN) as knowledge:
        publish(db, machine_model(knowledge.run), machine_policy(knowledge.run))
        yield knowledge


def test_a_short_policy_reads_as_its_own_lines(machine):
    assert printed_lines(machine, most=1) == [
        "NEVER replace IF wear <= 1  # holds in 10% of the steps",
        "AVOID keep IF wear > 14     # decides 25%, and there gains 2",
        "IF wear > 17 THEN replace   # decides 10%, and there gains 1",
        "ELSE the highest score:     # decides 90%",
        "    keep: +4",
        "    mend: +0.5 * wear",
    ]
    rules, listed = machine.rules(), machine.sql("SELECT * FROM rule_list")
    assert rules["kind"].tolist() == ["never", "avoid", "prefer", "default", "score", "score"]
    assert listed["kind"].tolist() == ["never", "avoid", "choose", "else", "score", "score"]
    assert listed[["position", "text"]].equals(rules[["position", "text"]])
    assert listed["avoided"][:2].tolist() == ["replace", "keep"]
    assert machine.sql("SELECT rule, tier FROM policy_values").to_numpy().tolist() == [
        ["wear > 14", 1], ["wear > 17", 2], ["TRUE", 3],
    ]  # fmt: skip
    assert machine.features()["best_action"].tolist() == ["mend", "replace"]
    assert [machine.summary()[name] for name in ("policy", "policy_size")] == ["short", 3]
    with machine.as_of(steps=19) as past:
        assert past.sql("SELECT * FROM drafts").empty
        assert past.summary()["policy"] is None


def test_a_published_model_says_so_and_its_weights_are_rows(db):
    with made(db, WEAR, ACTIONS, visited=WORN) as run:
        publish(db, machine_model(run.run), table={(0.0,): [-8, 0, 0]})
        assert printed_lines(run)[0].startswith("# The model decides, because no short policy came")
        assert [run.summary()[name] for name in ("policy", "policy_size")] == ["model", None]
        assert sorted(run.sql("SELECT * FROM model_terms").to_numpy().tolist()) == [
            ["feature", "wear > 9", "mend", 3],
            ["indicator", "TRUE", "keep", 9],
            ["indicator", "TRUE", "mend", 2],
            ["slope", "wear", "keep", -1],
            ["wave", "cos(0 +1 * (wear))", "replace", 1],
        ]
        assert run.sql("SELECT * FROM model_figures").to_numpy().tolist() == [["variance", 4]]
        assert run.sql("SELECT value FROM baseline_values WHERE state_id = 1").iat[0, 0] == 4 / 3
        assert "The model decides" in run.report(db.with_name("page.html")).read_text("utf-8")


def test_explain_names_what_decided_and_takes_the_models_values_apart(machine):
    found = machine.explain({"wear": 18})
    assert found.headline == (
        "The greedy action is replace. `AVOID keep IF wear > 14` leaves mend and replace. "
        "`IF wear > 17 THEN replace` decides. The values are the model's."
    )
    assert found.rows["rule"][found.rows["decides"] == 1].tolist() == ["wear > 14", "wear > 17"]
    parts = found.contributions.merge(found.rows[["row", "rule"]]).query("contribution != 0")
    assert parts[["rule", "action", "contribution"]].to_numpy().tolist() == [
        ["wear > 9", "mend", 3],
        ["(other terms)", "keep", 9],
        ["(other terms)", "mend", 2],
        ["(slope of wear)", "keep", -18],
        ["(waves)", "replace", pytest.approx(np.cos(18))],
    ]
    tied = machine.explain({"wear": 8})
    assert "`ELSE the highest score` decides." in tied.headline
    assert (tied.actions["score"].tolist(), tied.notes) == (
        [4, 4, 0],
        ("a tie between keep and mend",),
    )


def test_a_caution_is_noted_only_where_the_lines_would_have_taken_its_action(db):
    prohibitions = [("wear > 18", 2), ("wear > 14", 0)]
    with made(db, WEAR, ACTIONS, prohibitions=prohibitions, visited=WORN) as run:
        with changing(run) as store:
            store.database.insert("caution", [(1, 9, 0), (2, 9, 0)])
        publish(db, machine_model(run.run), machine_policy(run.run))
        answers = predict(run, pd.DataFrame({"wear": [3, 16, 19]}))
        assert run.rules()["kind"].tolist()[-3:] == ["score", "caution", "caution"]
    assert answers["action"].tolist() == ["keep", "mend", "mend"]
    assert answers["value"].tolist() == [6, 5, 5]
    assert answers["note"].fillna("").tolist() == ["", "", "no support for replace where wear > 18"]


def logged(knowledge):
    decider = Decider.of(knowledge.database, knowledge.actor.policy)
    log = StoredSteps(_Opened(knowledge.database, decider.policy))
    return decider, log, ask(decider, log)


def test_a_line_is_judged_by_the_rows_in_which_it_narrows_the_choice(db):
    with made(db, WEAR, ACTIONS) as run:
        with changing(run) as store:
            for state, action in itertools.product(WORN, range(3)):
                store.log_step(state, action, None, 0.0, state, TERMINATED, LOG, None, None)
        publish(db, machine_model(run.run), machine_policy(run.run))
        decider, log, answers = logged(run)
        wear = np.repeat(np.arange(20), 3)
        log.logged, log.adjusted, log.held_out = wear >= 0, wear >= 0, wear % 2 == 1
        log.expected, log.weights = np.zeros(60), np.ones(60)
        values = run.action_values(pd.DataFrame({"wear": wear})).to_numpy()
        # On held-out rows, `keep` does better than the model has it, by 1.
        log.rewards = values[np.arange(60), log.actions] + log.held_out * (log.actions == 0)
        avoids, chooses, default = run.rules()["feature_id"].dropna().unique()
        rows = evidence_rows(run.database, decider, log, answers, 0.9)
        effects = {row[:3]: row[5] for row in rows}
    assert [effects[avoids, 0, held] for held in (0, 1)] == pytest.approx([-2, -1], abs=1e-6)
    means = values[wear <= 17].mean(axis=0)
    assert effects[default, 1, 0] == pytest.approx(means[1] - means.mean())
    pairs = Comparer(log, 0.9).pairs(decider.policy, answers)
    firsts = {key: (set(wear[steps]), *pair) for key, steps, *pair in reversed(list(pairs))}
    assert firsts[avoids] == (set(range(15, 20)), 1, 0)
    assert firsts[chooses][:2] == ({18, 19}, 2)
    assert firsts[default][:2] == (set(range(9)), 0)


SIDES = [Attribute(name, "number") for name in "xy"]
STATES = list(itertools.product((0.0, 1.0, 2.0, None), repeat=2))


def random_drafts(run, random):
    names = [action.name for action in run.actions]

    def rule():
        return f"{random.choice('xy')} {random.choice(['<=', '>'])} {random.randint(0, 1)}"

    def scores(unit):
        weights = [{name: random.randint(1, 3) * unit for name in random.sample(names, 2)}]
        return [entry(run, "score", rule(), each, effect=1) for each in weights * 2]

    def terms(columns, unit):
        places = random.sample(list(itertools.product(range(columns), range(len(names)))), 4)
        return [Term(*place, random.randint(-3, 3) * unit) for place in places]

    lines = [
        entry(run, kind, rule(), dict.fromkeys(random.sample(names, random.randint(1, 2)), sign))
        for kind, sign in random.choices([("choose", 0.5), ("avoid", -2)], k=random.randint(0, 4))
    ]
    inputs = [Number(0, 1.0, 0.0, 1.5), Number(1, 0.0, 0.0, 2.0), parse_rule(rule(), SIDES)]
    waves = [Wave(random.random(), [(0, random.random()), (2, 2.0)])]
    short = [*lines, entry(run, "else", "TRUE", {}), *scores(0.1)]
    return (
        draft(run, scores(0.125), inputs, waves, terms(4, 0.125)),
        draft(run, short, inputs[:2], terms=terms(2, 0.1), resolution=2**-20),
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_route_agrees_with_the_draft(db, seed):
    random, temperature = Random(seed), [None, None, 0.0, 0.3][seed // 2]
    with made(db, SIDES, list("abcd"), prohibitions=[("x > 1", 1)], drawing={}) as run:
        with changing(run) as store:
            for state in STATES:
                visit(store, state, "1" + "".join(random.choices("011", k=3)))
        table = {STATES[1]: [0.5, 0.25, 1, 2]}
        for _ in range(2):  # The second finds some of its rules among the features.
            model, short = random_drafts(run.run, random)
            publish(db, model, short if seed % 2 else None, table, temperature)
        stored = run.actor.policy
        valuer = model.policy(stored)
        valuer.q_row = table.get
        policy = short.policy(stored) if seed % 2 else valuer
        steps = run.database.rows("store/read_steps", first=1, last=len(STATES))
        states = read_states(run.database, (step.state_id for step in steps))
        chosen = run.sql(
            "SELECT action_id FROM sampled_choices WHERE feature_id ISNULL ORDER BY tick"
        )
        values = run.sql("SELECT * FROM model_values").groupby("state_id")["value"].agg(list)
        answers = logged(run)[2]
        for step, action, group in zip(steps, chosen["action_id"], answers.groups, strict=True):
            state = states[step.state_id]
            allowed = policy.allowed(state, step.mask)
            assert action == policy.greedy(state, allowed) == stored.greedy(state, allowed)
            assert values[step.state_id] == pytest.approx(valuer.values(state))
            chances = np.eye(4)[action].tolist()
            if temperature is not None:
                chances = policy.probabilities(state, allowed, {"temperature": temperature})[1]
            assert answers.chances[group].astype(float).tolist() == pytest.approx(chances)
        found = run.explain(episode=2)
        added = found.contributions.groupby("action")["contribution"].sum().tolist()
        assert added == pytest.approx(found.values.tolist())
        assert added == pytest.approx(valuer.values(STATES[1]))
