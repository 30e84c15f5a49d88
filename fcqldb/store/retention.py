"""The opt-in limit on old steps. Episodes and the history of features and values always stay."""

from fcqldb.store.writer import Store

_SMALLEST_BATCH = 200


class Retention:
    """Drops whole old episodes' steps, and the values of the states that only they used."""

    def __init__(self, store: Store) -> None:
        self._store = store
        stored = store.database.row("store/read_retention")
        self.steps, self._first_kept = stored.keep_steps, stored.first_kept_tick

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
        first_kept = database.row("store/find_episode_start", tick=oldest).first_tick
        if first_kept > self._first_kept:
            self._first_kept = first_kept
            if database.sealer:
                database.sealer.keep_from(first_kept)
            database.rows("store/drop_old_steps", tick=first_kept)
            used = database.row("store/select_used_states").query
            database.driver.execute(f"DELETE FROM state_value WHERE state_id NOT IN ({used})")
            store.state_ids.forget()
