-- One row for each billed request. It outlives its session and its run, and holds nothing that was said.
-- cost is in dollars. cached_tokens is a part of input_tokens. unpriced counts the calls whose cost is unknown.
CREATE TABLE model_calls (
  id INTEGER PRIMARY KEY, time INTEGER NOT NULL, model TEXT NOT NULL DEFAULT '',
  session INTEGER NOT NULL DEFAULT 0, run INTEGER NOT NULL DEFAULT 0, turn TEXT NOT NULL DEFAULT '', handler TEXT NOT NULL DEFAULT '',
  calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL DEFAULT 0,
  output_tokens INTEGER NOT NULL DEFAULT 0, cost REAL NOT NULL DEFAULT 0, unpriced INTEGER NOT NULL
);
CREATE INDEX model_calls_run ON model_calls (run) WHERE run != 0;
-- Of earlier calls, only the sums for each quarter of an hour are known.
INSERT INTO model_calls (time, calls, input_tokens, unpriced) SELECT time, calls, tokens, calls FROM usage ORDER BY time;

-- usage keeps the sums of model_calls that the day's budget reads before each call.
ALTER TABLE usage ADD COLUMN cached_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN cost REAL NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN unattended_cost REAL NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN unpriced INTEGER NOT NULL DEFAULT 0;
UPDATE usage SET unpriced = calls;

-- A tool's failure was known only by the start of its text.
UPDATE messages SET body = json_set(body, '$.failed', json('true'))
  WHERE CASE WHEN json_valid(body) THEN body ->> 'role' = 'tool' AND body ->> 'content' GLOB 'Error: *' END;

-- private is set once a session has held private data. What earlier sessions held is not known.
ALTER TABLE sessions ADD COLUMN private INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET private = 1;
