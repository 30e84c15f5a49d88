"""The view `rules` and the best actions say what the policy does."""

import gzip
import itertools
import json
import re
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import pytest
from scipy import stats

import fcqldb
from fcqldb.rules.policy import LOG
from fcqldb.rules.text import parse_rule
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.states import read_states
from fcqldb.store.writer import TERMINATED, Evidence, Store
from fcqldb.training.policy_text import printed_lines
from tests.support.made_policies import made

WEAR = [Attribute("wear", "number")]
MACHINE = ["keep", "replace"]
WORN = [(float(wear),) for wear in range(25)]
SIDES = [Attribute(f"{side}_1", "number") for side in ("left", "right", "up")]
FORMATS = Path(__file__).parents[1] / "formats"


@contextmanager
def changing(knowledge):
    with closing(Database(knowledge.path, write=True)) as database, database.transaction():
        store = Store(database)
        with store.between_steps():
            yield store
        store.flush()


def visit(store, state, mask=None):
    store.log_step(state, 0, None, 0.0, state, TERMINATED, LOG, mask, None)


def column(knowledge, name):
    return knowledge.rules()[name].tolist()


def test_a_sum_of_features_is_a_scorecard(db):
    terms = [("TRUE", [8, 0]), ("wear > 9", [0, 20]), ("wear > 19", [5, 0])]
    with made(db, WEAR, MACHINE, terms, visited=WORN) as machine:
        assert column(machine, "text") == [
            "ALWAYS the highest score:",
            "keep: +8",
            "replace: +20 IF wear > 9",
            "keep: +5 IF wear > 19",
        ]
        assert column(machine, "kind") == ["default", "score", "score", "score"]
        assert column(machine, "effect")[1:] == [8, 20, 5]
        assert column(machine, "first_choice")[1:] == [10 / 25, 1, 0]
        assert column(machine, "share")[1:] == [1, 15 / 25, 5 / 25]
        assert column(machine, "importance")[2:] == [12, 1]
        ends = machine.features()[["best_action", "best_value", "worst_action", "worst_value"]]
        assert ends.to_numpy().tolist() == [["replace", 20, "keep", 0], ["replace", 0, "keep", 5]]
        for_keep = machine.query("rules_for_action", action="keep")
        assert for_keep[["advantage", "first_choice"]].to_numpy().tolist() == [[5, 0], [-20, 0]]


def test_competing_values_keep_the_digits_that_tell_them_apart(db):
    terms = [("wear > 9", [1 / 3, 0.5]), ("wear > 12", [0.5 + 2**-30, 0.25])]
    with made(db, WEAR, MACHINE, terms, combine="max", visited=WORN) as run:
        heading, *lines = column(run, "text")
        assert heading == "ALWAYS the highest score, with each term by itself:"
        assert sorted(lines) == [
            "keep: +0.333333, replace: +0.5 IF wear > 9",
            "keep: +0.50000000093132257, replace: +0.25 IF wear > 12",
        ]


def test_the_q_table_and_prohibitions_have_lines(db):
    terms = [("TRUE", [8, 0]), ("wear > 9", [0, 20]), ("wear > 2", [3, 3])]
    table = {(10.0,): [13, 0], (11.0,): [1, 0]}  # Only the first outweighs the lead of 12.
    forbidden = [("wear > 22", 0)]
    with made(db, WEAR, MACHINE, terms, table=table, prohibitions=forbidden, visited=WORN) as run:
        assert printed_lines(run) == [
            "NEVER keep IF wear > 22       # holds in 8% of the steps",
            "ALWAYS the highest score:",
            "    keep: +8",
            "    replace: +20 IF wear > 9  # holds in 60% of the steps",
            "# The Q table has a term for each of some single states. It decides 4% of the steps.",
            "    keep: +13 IN THE STATE wear = 10",
            "    keep: +1 IN THE STATE wear = 11",
        ]
        assert column(run, "table_share")[3] == 1 / 15


def test_a_summary_is_not_filled_by_prohibitions_or_features(db):
    terms = [("wear > 9", [0, 20]), ("wear > 12", [0, 1])]
    forbidden = [("wear > 22", 0), ("wear > 23", 0)]
    with made(db, WEAR, MACHINE, terms, prohibitions=forbidden, visited=WORN) as run:
        *lines, rest = printed_lines(run, most=1)
    assert [line.split()[0] for line in lines] == ["NEVER", "ALWAYS", "replace:"]
    assert rest.startswith("# 2 lines are left out")


def test_a_family_is_one_line_and_a_remainder_another(db):
    states = list(itertools.product((0.0, 1.0), repeat=3))
    with made(db, SIDES, ["left", "right", "up"], visited=states, drawing={}) as run:
        with changing(run) as store:
            rules = [parse_rule(f"{side.name} > 0", SIDES) for side in SIDES]
            members = dict(enumerate(store.adopt(rule, "given", Evidence()) for rule in rules))
            for action, value in enumerate([-4.0, -4.0, -5.0]):
                store.set_f(members[action], action, value, 9, 0.4)
            store.set_family("ACTION_1 > 0", members, -4.0, 27, 0.25)
        _, family, remainder = run.database.rows("inspect/list_rules")
        assert family.text == "ACTION: -4 IF ACTION_1 > 0"
        assert (family.action_name, family.feature_id, family.sureness) == (None, None, "sure")
        # It holds in 7 states of 8, and tells actions apart in 6.
        assert (family.share, family.importance, family.first_choice) == (7 / 8, 4 * 6 / 8, 0)
        assert remainder.text == "up: -1 IF up_1 > 0"
        assert (remainder.effect, remainder.family, remainder.sureness) == (-1, None, "likely")
        assert "ACTION stands for" in printed_lines(run)[-1]
        assert run.as_of(steps=4).rules().empty


def test_a_long_log_is_sampled_evenly_and_a_rare_rule_is_never_guessed(db):
    terms = [("TRUE", [8, 0]), ("wear = 1", [0, 9]), ("wear = 7", [0, 1]), ("wear = 8", [0, 9])]
    with made(db, WEAR, MACHINE, terms) as run:
        with changing(run) as store:
            # The period of 10 is also the distance between sampled steps.
            for tick in range(20_000):
                visit(store, (7.0 if tick == 77 else float(tick % 10 == 0),))
        lines = run.rules().set_index("rule")
        assert (
            run.sql("SELECT sum(steps) FROM sampled_choices WHERE feature_id = 1").iat[0, 0] == 2000
        )
        assert lines.at["wear = 1", "share"] == pytest.approx(0.1, abs=0.005)
        assert lines.loc[["wear = 7", "wear = 8"], "share"].tolist() == [0, 0]
        best = run.features().set_index("rule")["best_action"]
        assert best.dropna().to_dict() == {"wear = 1": "replace", "wear = 7": "keep"}


def check_against_the_evaluator(knowledge):
    """Every step is in the sample of a short run, so the counts must be the evaluator's own."""
    policy, steps = (
        knowledge.actor.policy,
        knowledge.database.rows("store/read_steps", first=1, last=10**9),
    )
    states = read_states(knowledge.database, (step.state_id for step in steps))
    taken = {feature_id: Counter() for feature_id in policy.features}
    for step in steps:
        state = states[step.state_id]
        name = policy.actions[policy.greedy(state, policy.allowed(state, step.mask))].name
        for feature in policy.matching(state):
            taken[feature.feature_id][name] += 1
    for row in knowledge.database.rows("inspect/list_features"):
        counts = taken[row.feature_id]
        assert (row.best_action is None) == (not counts)
        if counts:
            assert counts[row.best_action] == max(counts.values())
            assert counts[row.worst_action] == min(counts[each.name] for each in policy.actions)
    lines = knowledge.database.rows("inspect/list_rules")
    for line in lines:
        if line.kind == "score" and line.feature_id:
            assert line.share == taken[line.feature_id].total() / len(steps)
    return {line.kind for line in lines}


def test_no_output_names_as_best_an_action_that_the_policy_never_takes(tmp_path):
    kinds = set()
    for seed in range(24):
        random = Random(seed)
        actions = ["a", "b", "c", "d"][: random.randint(2, 4)]
        states = list(itertools.product((0.0, 1.0, 2.0), repeat=3))

        def rule(random=random):
            tested = random.sample(SIDES, random.randint(1, 2))
            operators = ("=", "!=", "<=", ">")
            return " AND ".join(
                f"{each.name} {random.choice(operators)} {random.randint(0, 1)}" for each in tested
            )

        def values(random=random, actions=actions):
            return [random.choice([None, random.randint(-4, 4)]) for _ in actions]

        texts = sorted({rule() for _ in range(6)}) + ["TRUE"] * (seed % 3 > 0)
        with made(
            tmp_path / f"{seed}.db",
            SIDES,
            actions,
            [(text, values(), random.choice([1, 1, 1, 3])) for text in texts],
            combine=("sum", "max")[seed % 2],
            table={state: [1, *values()[1:]] for state in random.sample(states, 8)},
            table_tier=random.randint(0, 2),
            prohibitions=[(rule(), 1) for _ in range(random.randint(0, 2))],
        ) as run:
            with changing(run) as store:
                for state in random.choices(random.sample(states, 12), k=40):
                    mask = "1" + "".join(random.choice("011") for _ in actions[1:])
                    visit(store, state, random.choice([None, mask]))
            kinds |= check_against_the_evaluator(run)
    assert kinds == {"score", "default", "never", "table"}


def unpacked(db, name):
    db.write_bytes(gzip.decompress((FORMATS / f"1-{name}.db.gz").read_bytes()))
    return fcqldb.open(db)


@pytest.mark.parametrize(
    "name", ["fitted", "fcql", "memory", "q-learning", "sga", "value-split", "log"]
)
def test_every_learners_old_file_has_true_lines(db, name):
    with unpacked(db, name) as run:
        assert check_against_the_evaluator(run)


def test_an_old_log_and_its_list_read_alike(tmp_path):
    with unpacked(tmp_path / "log.db", "log") as log:
        *_, term, caution = column(log, "text")
        assert term.endswith(" IF age <= 60 AND city = Lyon")
        assert caution == "NEVER high IF age > 80  # the log tried it in 0 of 67 such rows"
    with unpacked(tmp_path / "list.db", "list") as short:
        assert column(short, "kind") == ["never", "prefer", "default"]
        assert column(short, "action_name") == ["high", "high", "low"]
        assert short.features()["best_action"].tolist() == ["high"]


def test_a_lists_lines_are_those_of_its_own_view(db):
    terms = [("TRUE", [8, 0]), ("wear > 9", [0, 20])]
    with (
        made(db, WEAR, MACHINE, terms, prohibitions=[("wear <= 1", 0)], visited=WORN) as machine,
        machine.simplify(db.with_name("list.db"), rollouts=False) as short,
    ):
        assert column(short, "text") == short.sql("SELECT text FROM rule_list")["text"].tolist()
        assert column(short, "kind") == ["never", "prefer", "default"]
        assert column(short, "action_name")[0] == "keep"
        taken = {short.predict({"wear": wear})[0] for wear in (5, 20)}
        assert set(column(short, "action_name")[1:]) == taken == set(MACHINE)


def test_users_text_stays_text_in_a_terminal_and_a_notebook(db, cli):
    name = "<img src=x>\x1b[2J%s"
    with made(db, WEAR, ["keep", name], [("wear > 9", [0, 1])], visited=WORN) as run:
        page = run._repr_html_()
    assert "&lt;img src=x&gt;\\x1b[2J%s&#x27;: +1 IF wear &gt; 9" in page
    assert run._repr_html_() is None
    printed = cli("features", db).stdout
    assert "'<img src=x>\\x1b[2J%s': +1 IF wear > 9" in printed
    assert "\x1b" not in printed
    (record,) = json.loads(cli("features", db, "--format", "json").stdout)
    assert record["best_action"] == name
    assert cli("features", db, "--format", "csv").stdout.splitlines()[0] == (
        "feature_id,rule,best_action,best_value,worst_action,worst_value,arity,gain_ratio,"
        "born_episode"
    )


def test_train_ends_with_the_lines_and_says_which_policy_earned_each_score(db, cli):
    printed = cli("train", db, "--steps", 1500, "--set", "max_steps=5").stdout
    with fcqldb.open(db) as run:
        assert run.rules()["text"][0] in printed
        episodes = int(re.search(r"in (\d+) new episodes", printed)[1])
        scores = run.evaluate(episodes, yardsticks=False)["total_reward"]
    assert re.search(r"Mean return of the last \d+ episodes: \S+ \(while learning", printed)
    shown = re.search(r"published policy \(\w+\): (\S+) ± (\S+) in", printed).groups()
    margin = stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores)
    assert list(map(float, shown)) == pytest.approx([scores.mean(), margin], rel=0.06)
    paper = cli("train", db.with_name("paper.db"), "--learner", "q-learning", "--steps", 50).stdout
    assert re.search(r"To compare.*: chance \S+; always \w+ \S+\.", paper)
