"""A whole policy in memory, read in one transaction so that a run may go on training."""

from dataclasses import dataclass, replace

from fcqldb.errors import Error
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.values import State
from fcqldb.store.run import Run, read_policy
from fcqldb.store.states import read_q_table
from fcqldb.training.acting import Way
from fcqldb.training.open_run import OpenRun


@dataclass(frozen=True)
class Snapshot:
    """A policy that no longer needs its file."""

    run: Run
    policy: Policy
    table: dict[State, list[float]]
    way: Way
    published: Policy
    """A learner's memory goes by this, also where `policy` is that of a text."""

    @classmethod
    def of(cls, knowledge: OpenRun, text: str | None = None) -> "Snapshot":
        """The policy of a knowledge base at its horizon, or that of a `text` for the same task.

        A retired action is prohibited.
        """
        database = knowledge.database
        with database.transaction():
            run, way = knowledge.run, knowledge.way
            policy, _ = read_policy(database, run)
            table = read_q_table(database, len(run.actions))
        policy = replace(policy, q_row=table.get)
        retired = [action for action, flag in enumerate(knowledge.listed or "") if flag == "0"]
        prohibitions = [*policy.prohibitions, *(Feature(0, (), 0, [], forbids=a) for a in retired)]
        own = cls(run, replace(policy, prohibitions=prohibitions), table, way, policy)
        return own if text is None else own.with_text(text)

    def with_text(self, text: str) -> "Snapshot":
        """The policy of a text, for the same task. Only its own prohibitions bind it."""
        from fcqldb.policy.reading import read_policy_text

        written = read_policy_text(text, self.run)
        numbers = {state: number for number, state in enumerate(written.table)}
        draft = written.draft(self.run, numbers.__getitem__, None)
        retired = [each for each in self.policy.prohibitions if not each.feature_id]
        never = [Feature(-1, rule, 0, [], forbids=action) for rule, action in written.prohibitions]
        sampled = bool(draft.figures["draws"])
        way = Way(sampled, draft.drawing(sampled), self.way.offers)
        policy = draft.policy(self.policy)
        policy = replace(policy, prohibitions=[*never, *retired], parameters=way.drawing)
        table = {state: row for state in written.table if (row := policy.q_row(state))}
        return replace(self, policy=policy, table=table, way=way)

    @property
    def features(self) -> list[Feature]:
        """The features in the order in which the evaluator meets them."""
        return sorted(self.policy.features.values(), key=lambda f: (f.tier, f.feature_id))

    def refuse_memory(self, what: str) -> None:
        """Stop unless the action depends on the present observation alone."""
        if self.run.remembered:
            raise Error(
                f"This policy has memory ({self.run.remembered[0].name} depends on earlier steps), "
                f"so it is no rule for one row at a time, which {what} needs. "
                "Export it as Python or JSON instead."
            )
