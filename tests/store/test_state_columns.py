from contextlib import closing

import numpy as np

import fcqldb
from fcqldb.rules.columns import Columns
from fcqldb.store.database import Database
from fcqldb.store.state_columns import StateColumns
from fcqldb.store.states import read_states


def test_the_columns_are_those_of_the_stored_states_whatever_was_held(db):
    def mixed(observation, info):
        position, up, *_ = observation.tolist()
        return {"place": position / 7 if position % 5 else None, "up": "abcd"[up]}

    with fcqldb.Agent(db, attributes=mixed) as agent:
        agent.learn(steps=600)
        attributes, every = (
            agent.run.attributes,
            agent.sql("SELECT state_id FROM state")["state_id"],
        )
    random = np.random.default_rng(0)
    with closing(Database(db)) as database:
        cache = StateColumns(database, attributes)
        for _ in range(20):
            ids = np.unique(random.choice(every, random.integers(1, 12)))
            found = cache.columns(ids, keeps_others=random.random() < 0.5)
            expected = Columns(attributes, list(read_states(database, ids.tolist()).values()))
            assert found.categories == expected.categories
            for index in range(2):
                np.testing.assert_array_equal(found.array(index), expected.array(index))
