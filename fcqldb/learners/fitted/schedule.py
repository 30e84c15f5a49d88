"""When rounds and contests come, and what one contest leaves for the next."""

from dataclasses import asdict, dataclass

from fcqldb.store.writer import Store

GROWTH = 0.2
"""A round comes when the log has grown by this share, so all rounds together cost a few fits."""
LEAST_GAP, GREATEST_GAP = 50, 25_000
"""In steps between two rounds."""


@dataclass
class Schedule:
    """Each field is a row of the table `parameter`."""

    round_due: float = LEAST_GAP
    changed_tick: float = 0
    """When the world last changed. Rounds come as often after that as in a new run."""
    contest_tick: float = 0
    """When the open contest began, or 0."""
    leg_limit: float = 0
    """The most steps in one of its legs."""
    terminates: float = 0
    """Whether episodes end by themselves. If none does, a score is the reward a step."""
    penalty: float = 1
    """Multiplies the price of a short policy's conditions. It falls while those lose."""
    sampling_lead: float = 0
    """How far drawing actions has earned more than greedy play, in standard errors."""
    start_score: float = 0
    start_legs: float = 0
    start_terminates: float = 0
    """The mean score of a starting policy in so many legs, and `terminates` as it was then."""

    @classmethod
    def read(cls, store: Store) -> "Schedule":
        """That of a run."""
        stored = store.policy.parameters
        return cls(**{name: stored.get(name, value) for name, value in asdict(cls()).items()})

    def write(self, store: Store) -> None:
        """Store the fields that have changed."""
        for name, value in asdict(self).items():
            store.set_parameter(name, float(value))

    def postpone_round(self, tick: int, haste: int = 1) -> None:
        """Set when the next round is due."""
        gap = int(GROWTH * (tick - self.changed_tick) / haste)
        self.round_due = tick + min(max(gap, LEAST_GAP), GREATEST_GAP)
