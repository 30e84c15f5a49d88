"""One feature's life, from its birth to its removal."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fcqldb.audit.answer import Answer, by_action
from fcqldb.errors import Error, whole_number
from fcqldb.rules.text import parse_rule
from fcqldb.store.database import Database
from fcqldb.training.open_run import OpenRun

WINDOW = 50_000
"""How many steps are searched for those that a feature matches."""
LISTED = 10
CHECKPOINTS = 10
_SOURCES = {
    "search": "The search chose it {when}{why}.",
    "search again": "The search chose it again {when}{why}.",
    "draft": "It came from a draft, with no search on record.",
    "constant": "It holds in every state, and the learner began with it.",
    "given": "The user gave it {when}{why}.",
    "added": "The user added it {when}{why}.",
    "start": "It comes from the starting policy.",
    "simplify": "It was written by simplify, {reason}.",
    "forbidden": "The user forbade {action} where it holds, {when}{why}.",
    "caution": "The learner ruled out {action} where it holds, {when}{why}.",
    "banned": "The user banned this rule {when}{why}.",
}
"""How a headline gives the origin, by the `source` in queries/audit/read_origin.sql."""


@dataclass(frozen=True, repr=False, eq=False)
class FeatureLife(Answer):
    """What the audit trail holds about a feature, a draft's rule, a prohibition or a ban."""

    feature_id: int
    window: int
    life: pd.DataFrame
    """One row: birth, parent, gain ratio, removal and its reason."""
    family: pd.DataFrame
    """Its ancestors and its children."""
    prompting_state: pd.DataFrame
    class_counts: pd.DataFrame
    rivals: pd.DataFrame
    log_evidence: pd.DataFrame
    """Its effects on fitted and on held-out rows, if the run was fitted from a log."""
    events: pd.DataFrame
    """The first and the last events of each kind."""
    values: pd.DataFrame
    """Its published values at evenly spaced times of its life."""
    updates: pd.DataFrame
    """The latest changes of those, each with the step after which it was published."""
    support: pd.DataFrame
    """By action, the rewards of the steps that it matches among the last `window` of its life."""
    steps: pd.DataFrame
    """The latest of those steps."""
    drafts: pd.DataFrame
    """The drafts that had its rule, or the family, and whether each was published."""

    def shown(self) -> dict[str, pd.DataFrame]:
        values = by_action(self.values, ["episode", "tick"], "value").reset_index()
        return {
            "Family": self.family,
            "The state that prompted it": self.prompting_state,
            "Class counts at birth": self.class_counts,
            "Rivals at birth": self.rivals,
            "Evidence from the logs": self.log_evidence,
            "Events": self.events,
            "The latest drafts that had it": self.drafts.tail(LISTED),
            "Published values over time": values,
            "Latest changes of published value": self.updates,
            f"Steps that it matches, among the last {self.window:,} up to its end": self.support,
            "The latest of those steps": self.steps,
        }


def feature_life(knowledge: OpenRun, feature: int | str, window: int) -> FeatureLife:
    """Audit the feature that has this id, the latest that had this rule, or a family."""
    database = knowledge.database
    window = whole_number(window, "window", least=1)
    with database.transaction():
        feature_id, family = _find(knowledge, feature)
        origins = database.rows("audit/read_origin", feature_id=feature_id)
        if not origins:
            raise Error(f"There is no feature {feature_id}. `fcqldb audit DB` lists them all.")
        lineage = database.rows("audit/list_lineage")
        asked = {
            "feature_id": feature_id,
            "family": family,
            "event_id": origins[0].event_id,
            "drafted": json.dumps([row.feature_id for row in lineage if row.origin == "drafted"]),
            "window": window,
            "listed": LISTED,
            "checkpoints": CHECKPOINTS,
        }
        database.rows("audit/collect_matched_steps", **asked)
        names = ["life", "family", "prompting_state", "birth_counts", "rivals", "log_evidence"]
        names += ["events", "value_checkpoints", "updates", "support", "matched_steps", "drafts"]
        tables = [database.frame(f"audit/read_{name}", **asked) for name in names]
        headline = " ".join(_sentences(database, origins[0], asked))
    return FeatureLife(headline, feature_id, window, *tables)


def _find(knowledge: OpenRun, feature: int | str) -> tuple[int, str | None]:
    """The feature's id. For a family, that of one member, and the family's text."""
    database, family = knowledge.database, None
    if isinstance(feature, str):
        families = knowledge.run.families
        rule = parse_rule(feature, families.attributes)
        text = families.text(rule)
        family = text if families.is_family(rule) else None
        found = database.rows("audit/find_family" if family else "audit/find_feature", rule=text)
        if not found:
            raise Error(
                f"No feature has had the rule {text!r}, even in a draft. "
                "`fcqldb audit DB` lists the features."
            )
        feature = found[0].feature_id
    feature_id = whole_number(feature, "A feature id")
    copies = database.rows("audit/find_published_copy", feature_id=feature_id)
    return copies[0].feature_id if copies else feature_id, family


def _sentences(database: Database, origin: Any, asked: dict[str, Any]) -> Iterator[str]:
    """The headline: where it came from, when it was published, and where it is now."""
    life, drafts = (
        database.row("audit/read_life", **asked),
        database.rows("audit/read_drafts", **asked),
    )
    if family := asked["family"]:
        is_live = database.row("audit/find_family", rule=family).live
        yield f"Family {family}."
        yield from _in_drafts(drafts)
        yield f"It is {'' if is_live else 'not '}in the published policy now."
        yield "The rest is about one of its members."
    noun = "Feature" if life.role == "value" else life.role.capitalize()
    noun = "Caution" if origin.source == "caution" else noun
    noun = "Draft rule" if life.origin == "drafted" else noun
    yield f"{noun} {life.feature_id}, {life.rule}."
    source = origin.source
    if source == "search" and drafts and drafts[0].tick < origin.tick and not family:
        yield f"It was first found {_when(drafts[0].tick)}."
        source = "search again"
    yield _SOURCES[source].format(
        when=_when(origin.tick, origin.episode),
        action=life.forbids,
        reason=origin.reason,
        why=_why(origin.reason),
    )
    if origin.source in ("search", "draft"):
        yield from _evidence(life, origin)
        if life.origin != "drafted":
            yield from map(_publication, database.rows("audit/read_publication", **asked))
    if not family:
        yield from _in_drafts(drafts)
    if life.live:
        lines = "; ".join(row.text for row in database.rows("audit/read_lines", **asked))
        state = "It is live and pinned" if life.pinned else "It is live"
        if life.role == "value" and origin.is_in_model:
            state += ", as a feature of the published model"
        yield f"{state}, and the policy says: {lines}" if lines else f"{state}."
    elif life.origin == "drafted":
        yield "It has never been a feature of the published policy."
    if origin.removed_tick is not None:
        verb = "left the drafts" if life.origin == "drafted" else "was removed"
        when = _when(origin.removed_tick, life.removed_episode)
        yield f"It {verb} {when}{_why(life.removal_reason)}."


def _evidence(life: Any, origin: Any) -> Iterator[str]:
    if origin.total:
        subject = f"Its family, {origin.family}," if origin.family else "It"
        yield f"{subject} held in {origin.matched:,} of the {origin.total:,} examples judged."
    is_scored = origin.rival_score is not None
    measure = "score" if is_scored else "gain ratio"
    own = life.score if is_scored else life.gain_ratio
    other = origin.rival_score if is_scored else origin.rival_gain_ratio
    if own is not None and other is not None:
        verb = "beat" if own > other else "was chosen over"
        yield f"It {verb} {origin.rival}, with a {measure} of {own:.4g} against {other:.4g}."
    if origin.parent:
        verb = "was nearest to" if origin.was_drafted else "grew out of"
        yield f"It {verb} feature {life.parent_id}, {origin.parent}."


def _publication(contest: Any) -> str:
    draft = {"model": "model", "short": "short policy", None: "draft"}[contest.kind]
    text = f"It was published {_when(contest.tick)}, in a {draft}"
    if contest.score is None or contest.holder_score is None:
        return f"{text} that played no contest{_why(contest.reason.removeprefix('no contest: '))}."
    return (
        f"{text} that a contest found {contest.reason}: its {contest.measure} was "
        f"{contest.score:.4g}, against {contest.holder_score:.4g} for the policy until then."
    )


def _in_drafts(drafts: list[Any]) -> Iterator[str]:
    if not drafts:
        return
    first, made = drafts[0], {(row.draft_id, row.tick): row.published for row in drafts}
    where = f"as a {first.held_as} {_when(first.tick)}"
    if first.support:
        where += f", with a support of {first.support:,} step{'s' if first.support > 1 else ''}"
    published = sum(made.values())
    if len(made) == 1:
        yield f"One draft had it, {where}, and was {'' if published else 'not '}published."
    else:
        outcome = {0: "none was", 1: "one was"}.get(published, f"{published:,} were")
        yield f"Of the {len(made):,} drafts that had it, {outcome} published."
        yield f"The first had it {where}."


def _when(tick: float, episode: int | None = None) -> str:
    if tick < 1:
        return "before the first step"
    return f"after step {int(tick):,}" + (f" (episode {episode:,})" if episode else "")


def _why(reason: str | None) -> str:
    if not reason:
        return ""
    return f", because {reason}" if reason.startswith(("it ", "the ")) else f": {reason}"
