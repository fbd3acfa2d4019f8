-- A node is one start of an agent. Ids are never reused, so a lease of an earlier start cannot pass for a current one.
CREATE TABLE nodes (id INTEGER PRIMARY KEY AUTOINCREMENT, started INTEGER NOT NULL);

-- node holds the lane's lease, and is NULL while nobody works on it.
ALTER TABLE lanes ADD COLUMN node INTEGER;
DROP INDEX lanes_due;
DELETE FROM lanes WHERE NOT EXISTS (SELECT 1 FROM runs WHERE handler = lanes.handler AND lane = lanes.lane AND finished IS NULL);
UPDATE lanes SET node = 0 WHERE (handler, lane) IN (SELECT handler, lane FROM runs WHERE finished IS NULL AND status = 'running');
CREATE INDEX lanes_due ON lanes (handler, due) WHERE node IS NULL;

-- cuts counts the nodes in a row that ended while they had the run.
ALTER TABLE runs ADD COLUMN cuts INTEGER NOT NULL DEFAULT 0;

-- asked marks an acting call that was put to the owner, whose yes makes it.
ALTER TABLE records ADD COLUMN asked INTEGER NOT NULL DEFAULT 0;
UPDATE records SET asked = 1 WHERE approval != 0;
-- Whether a turn had acted was not recorded, so one that is to be resumed and has called a tool counts as having done so.
UPDATE records SET acts = 1 WHERE kind = 'turn' AND (finished = 0 OR error != '')
  AND run || '/' || key IN (SELECT turn FROM messages WHERE body -> 'tool_calls' IS NOT NULL);

-- No other run may write a reserved state key. Those that want to wait in the order of their ids in state_waits.
CREATE TABLE reservations (space TEXT NOT NULL, key TEXT NOT NULL, run INTEGER NOT NULL, PRIMARY KEY (space, key)) WITHOUT ROWID;
CREATE INDEX reservations_run ON reservations (run);
CREATE TABLE state_waits (id INTEGER PRIMARY KEY, run INTEGER NOT NULL UNIQUE, space TEXT NOT NULL, key TEXT NOT NULL);
CREATE INDEX state_waits_key ON state_waits (space, key);

CREATE INDEX events_time ON events (time);

-- approval is the request that a message asks about. failure marks the reply that tells of a person's failed message.
ALTER TABLE outbox ADD COLUMN approval INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN failure INTEGER NOT NULL DEFAULT 0;
UPDATE outbox SET approval = CAST(substr(text, length('Approval ') + 1) AS INTEGER) WHERE kind = 'approval';
UPDATE outbox SET failure = 1 WHERE EXISTS (SELECT 1 FROM runs WHERE event = outbox.event AND status = 'failed' AND error = outbox.text);

-- run is the one whose turn wrote the message, or 0.
ALTER TABLE messages ADD COLUMN run INTEGER NOT NULL DEFAULT 0;
UPDATE messages SET run = CAST(turn AS INTEGER) WHERE turn GLOB '[0-9]*/turn-*';

-- The messages that have yet to join message_words.
CREATE TABLE unindexed_messages (id INTEGER PRIMARY KEY);
INSERT INTO unindexed_messages SELECT id FROM messages
  WHERE id > coalesce((SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'indexed_message'), 0);
DELETE FROM settings WHERE name IN ('indexed_message', 'policy_description');

DROP TRIGGER asides_of_session;
DROP INDEX asides_session;
ALTER TABLE asides RENAME TO ui_messages;
ALTER TABLE ui_messages RENAME COLUMN letter TO delivered;
CREATE INDEX ui_messages_session ON ui_messages (session);

-- A run whose event is 0 is a task, and has an input instead. The channels' messages that wait become tasks, and a
-- command that had begun to run gets the record which says so.
ALTER TABLE runs ADD COLUMN input TEXT NOT NULL DEFAULT '';
INSERT INTO runs (event, handler, lane, status, queued, due, started, input)
  SELECT 0, iif(urgent, 'task urgent messages of ', 'task messages of ') || channel, chat, 'pending', time, time, iif(stage = 1, time, 0), body
  FROM channel_messages WHERE stage < 2 ORDER BY seq;
INSERT INTO records (run, key, kind, name, acts, started, finished, error, args, answer)
  SELECT id, 'task', 'task', '', 1, started, 0, '', '', '' FROM runs WHERE event = 0 AND started != 0;
INSERT INTO lanes (handler, lane, due) SELECT handler, lane, min(due) FROM runs WHERE event = 0 GROUP BY handler, lane;
DROP INDEX channel_messages_waiting;
ALTER TABLE channel_messages DROP COLUMN stage;
ALTER TABLE channel_messages DROP COLUMN urgent;

-- The length of a channel's parts, where it has been halved, names its outbox message.
UPDATE settings SET value = replace(value, '{"Letter":', '{"Message":') WHERE name GLOB 'channel/*/parts/*';
