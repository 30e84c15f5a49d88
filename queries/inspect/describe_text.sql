-- The kind of the published draft, if there is one, and whether the file is a list of format 1 or 2.
SELECT
    (SELECT kind FROM published_draft) AS kind,
    learner = 'simplified' AND NOT EXISTS (SELECT 1 FROM draft) AS is_older_list
FROM run;
