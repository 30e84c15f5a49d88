-- The published policy's way of choosing, and its score in the last contest that it played: the one
-- that it won, or a later one in which it held its place.
SELECT sampled, measure, iif(promoted, score, holder_score) AS score
FROM published_policy LEFT JOIN contests ON contests.contest_id = (
    SELECT max(contest_id) FROM contests
    WHERE contest_id >= published_policy.contest_id AND iif(promoted, score, holder_score) NOTNULL
);
