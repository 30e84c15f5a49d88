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

    @classmethod
    def of(cls, knowledge: OpenRun) -> "Snapshot":
        """The policy of a knowledge base, at its horizon. A retired action is prohibited."""
        database = knowledge.database
        with database.transaction():
            run, way = knowledge.run, knowledge.way
            policy, _ = read_policy(database, run)
            table = read_q_table(database, len(run.actions))
        retired = [action for action, flag in enumerate(knowledge.listed or "") if flag == "0"]
        prohibitions = [*policy.prohibitions, *(Feature(0, (), 0, [], forbids=a) for a in retired)]
        return cls(run, replace(policy, q_row=table.get, prohibitions=prohibitions), table, way)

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
