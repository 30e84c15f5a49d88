"""The opt-in limit on old steps. Episodes and the history of features and values always stay."""

from fcqldb.store.writer import Store

_SMALLEST_BATCH = 200


class Retention:
    """Drops whole old episodes' steps, and the values of the states that only they used."""

    def __init__(self, store: Store) -> None:
        self._store = store
        ((self.steps, self._first_kept),) = store.database.rows("store/read_retention")

    def limit(self, steps: int) -> None:
        """Store a new limit, where 0 is none. It takes effect as further episodes end."""
        if steps != self.steps:
            self.steps = steps
            self._store.database.rows("store/write_retention", steps=steps)
            self._store.note("retention", f"keep {steps or 'all'} steps")

    def apply(self, first_needed_tick: int) -> None:
        """Drop what neither the limit nor the learner needs, once there is enough of it.

        Finding unused states reads all that is kept, so the batch grows with the limit. It depends
        on ticks alone, which makes a resumed run drop the same rows as an unbroken one.
        """
        store, database = self._store, self._store.database
        oldest = min(store.tick - self.steps + 1, first_needed_tick)
        if oldest - self._first_kept < max(self.steps // 4, _SMALLEST_BATCH):
            return
        store.flush()
        ((first_kept,),) = database.rows("store/drop_old_steps", tick=oldest)
        if first_kept > self._first_kept:
            self._first_kept = first_kept
            ((sweep,),) = database.rows("store/write_state_sweep")
            database.driver.execute(sweep)
            store.state_ids.forget()
