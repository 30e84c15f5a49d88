"""The policy that a user starts a run with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from fcqldb.learners.fitted.players import Players
from fcqldb.policy.reading import read_policy_text
from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import Draft
from fcqldb.rules.scorecard import Input, Number
from fcqldb.store.drafts import Result, write_draft
from fcqldb.store.turns import CHALLENGER, Turn
from fcqldb.store.writer import Evidence, Store

if TYPE_CHECKING:
    from fcqldb.learners.fitted.round import Round

REASON = "it is in the starting policy"


class Start:
    """Its drafts have the figure `given`."""

    def __init__(self, store: Store, players: Players, text: str) -> None:
        self._store, self._players, self._text = store, players, text

    def publish(self) -> None:
        """Make it a new run's published policy, and its NEVER lines prohibitions."""
        store, evidence = self._store, Evidence(reason=REASON)
        written = read_policy_text(self._text, store.run)
        for rule, action in dict.fromkeys(written.prohibitions):
            store.forbid(rule, action, replace(evidence, action=action))
        draft = written.draft(store.run, store.state_ids.__getitem__, None)
        rules = [member.rule for entry in draft.entries for member in entry.members]
        self._publish(draft, None, dict.fromkeys(rules, evidence))

    def renew(self, made: "Round | None" = None) -> None:
        """Publish it again without what is banned, and with what its lines gain by a new model."""
        store = self._store
        written = read_policy_text(self._text, store.run)
        if made and not written.is_plain:
            return
        lines, scores, _ = written.policy
        written.policy = written.policy._replace(
            lines=tuple(each for each in lines if self._is_allowed(each.rule)),
            scores=tuple(each for each in scores if self._is_allowed(each.read)),
        )
        draft = written.draft(store.run, store.state_ids.__getitem__, made.gains if made else None)
        self._publish(draft, made.model_id if made else self._players.holder.model_id, {})

    def _is_allowed(self, read: Input) -> bool:
        families, banned = self._store.run.families, self._store.banned
        return isinstance(read, Number) or banned.isdisjoint(families.plain_rules(read))

    def _publish(
        self, draft: Draft, model_id: int | None, evidence: Mapping[Rule, Evidence]
    ) -> None:
        draft = replace(draft, figures={**draft.figures, "given": 1.0})
        draft_id = write_draft(self._store, draft, "short", model_id, evidence)
        entrant = self._players.entrant(CHALLENGER, draft_id)
        self._players.publish(entrant, Result(), "it is the starting policy", origin="added")

    def is_beaten(self, entrant: Turn, made: "Round") -> bool:
        """Whether by a round's model an entrant is better beyond doubt."""
        read, bounds = self._players.draft, self._store.policy
        start = self._players.entrant(CHALLENGER, self._players.holder.draft_id)
        return made.beats(entrant.playing(read, bounds), start.playing(read, bounds))
