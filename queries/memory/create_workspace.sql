-- Empty tables for one round of the `memory` learner.

-- What followed each sampled visit to an observation. A question is that observation, what was done
-- and seen since, and one more action. Its answer is the reward and the next observation.
CREATE TEMP TABLE IF NOT EXISTS futures (
    question INTEGER NOT NULL,
    visit INTEGER NOT NULL,
    answer INTEGER NOT NULL,
    moment INTEGER NOT NULL,  -- the step that gave the answer
    PRIMARY KEY (question, answer, visit)
) STRICT, WITHOUT ROWID;

-- The history attribute of each visit, and the place that it now leads to. Entrances and places
-- share one range of ids, since either can be a side of a comparison.
CREATE TEMP TABLE IF NOT EXISTS visits (
    visit INTEGER PRIMARY KEY,
    entrance INTEGER NOT NULL,
    place INTEGER NOT NULL
) STRICT;

CREATE TEMP TABLE IF NOT EXISTS answer_counts (
    side INTEGER NOT NULL,
    question INTEGER NOT NULL,
    answer INTEGER NOT NULL,
    place INTEGER NOT NULL,  -- equal to `side` in the rows that count a whole place
    n INTEGER NOT NULL,
    PRIMARY KEY (side, question, answer)
) STRICT, WITHOUT ROWID;

CREATE TEMP TABLE IF NOT EXISTS question_counts (
    question INTEGER NOT NULL,
    place INTEGER NOT NULL,
    n INTEGER NOT NULL,
    answers INTEGER NOT NULL,  -- how many different ones
    PRIMARY KEY (question, place)
) STRICT, WITHOUT ROWID;

DELETE FROM futures;
