-- The events that have needed the model, and how many of those came in each minute.
CREATE TABLE model_events (event INTEGER PRIMARY KEY);
INSERT INTO model_events SELECT event FROM runs WHERE event != 0 AND coalesce(batch, id) IN (SELECT run FROM records WHERE kind = 'turn') GROUP BY event;
CREATE TABLE model_minutes (time INTEGER PRIMARY KEY, events INTEGER NOT NULL);
INSERT INTO model_minutes SELECT e.time - e.time % 60000, count(*) FROM model_events m JOIN events e ON e.id = m.event GROUP BY 1;
DROP INDEX records_turns;

CREATE INDEX model_calls_time ON model_calls (time);
ALTER TABLE usage ADD COLUMN output_tokens INTEGER NOT NULL DEFAULT 0;
UPDATE usage SET output_tokens = (SELECT coalesce(sum(m.output_tokens), 0) FROM model_calls m WHERE m.time >= usage.time AND m.time < usage.time + 900000);

CREATE INDEX outbox_failed ON outbox (id) WHERE sent > 0 AND error != '';

-- How a run had failed when the owner retried it. calls is JSON.
CREATE TABLE retried_failures (
  id INTEGER PRIMARY KEY, event INTEGER NOT NULL, run INTEGER NOT NULL, handler TEXT NOT NULL, finished INTEGER NOT NULL,
  error TEXT NOT NULL, calls TEXT NOT NULL
);
CREATE INDEX retried_failures_event ON retried_failures (event);
