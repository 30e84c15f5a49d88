"""The policy that a user starts a run with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from fcqldb.learners.fitted.players import Players
from fcqldb.policy.reading import read_policy_text
from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import Draft
from fcqldb.store.drafts import Result, write_draft
from fcqldb.store.turns import CHALLENGER, START_DRAFT, Turn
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

    def measure(self, made: "Round") -> None:
        """Publish it again with a round's model, and with what its lines gain by that."""
        store = self._store
        written = read_policy_text(self._text, store.run)
        rules = [r for rule in written.policy.rules for r in store.run.families.plain_rules(rule)]
        if written.is_plain and store.banned.isdisjoint(rules):
            draft = written.draft(store.run, store.state_ids.__getitem__, made.gains)
            self._publish(draft, made.model_id, {})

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
        start = self._players.entrant(CHALLENGER, START_DRAFT)
        return made.beats(entrant.playing(read, bounds), start.playing(read, bounds))
