-- The long parts of events' data, results and records, each stored once. A body goes with its last use.
CREATE TABLE bodies (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL);
-- kind is 'event' or 'run', and owner its id.
CREATE TABLE body_uses (kind TEXT NOT NULL, owner INTEGER NOT NULL, body INTEGER NOT NULL, PRIMARY KEY (kind, owner, body)) WITHOUT ROWID;
CREATE INDEX body_uses_body ON body_uses (body);

-- The delivery ids of deleted events, for as long as they mark a repeat.
CREATE TABLE deleted_deliveries (delivery TEXT PRIMARY KEY, event INTEGER NOT NULL, time INTEGER NOT NULL) WITHOUT ROWID;

-- Files whose event or outbox message is gone. One lasts as long as its session, and with none is due to be removed.
CREATE TABLE files (path TEXT PRIMARY KEY, session INTEGER NOT NULL) WITHOUT ROWID;

-- The handlers whose last run failed. last is the time of that failure.
CREATE TABLE failing_handlers (handler TEXT PRIMARY KEY, failures INTEGER NOT NULL, last INTEGER NOT NULL) WITHOUT ROWID;

-- handler is whose hourly_sends a send counts towards. run wrote the message, as the position-th of its sends if that is not 0.
-- carrier is the digest that has taken its place.
ALTER TABLE outbox ADD COLUMN handler TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN run INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN carrier INTEGER NOT NULL DEFAULT 0;
DROP INDEX outbox_held;
DROP INDEX outbox_sends;
CREATE INDEX outbox_held ON outbox (chat, handler) WHERE sent = 0;
CREATE INDEX outbox_sends ON outbox (handler, sent) WHERE kind = 'send';
CREATE INDEX outbox_run ON outbox (run) WHERE run != 0;

-- The session and the run that first asked, which askers forgets once they have had the outcome.
ALTER TABLE approvals ADD COLUMN session INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN run INTEGER NOT NULL DEFAULT 0;
UPDATE approvals SET (session, run) = (SELECT session, run FROM askers WHERE approval = approvals.id ORDER BY rowid LIMIT 1)
  WHERE id IN (SELECT approval FROM askers);

-- unattended marks the messages of a turn that no person began. Where its event is gone, only the text tells.
ALTER TABLE messages ADD COLUMN unattended INTEGER NOT NULL DEFAULT 0;
UPDATE messages SET unattended = 1 WHERE session IN (SELECT id FROM sessions WHERE name = 'autopilot') AND run IN (
  SELECT m.run FROM messages m LEFT JOIN runs r ON r.id = m.run LEFT JOIN events e ON e.id = r.event
  WHERE m.run != 0 AND m.session IN (SELECT id FROM sessions WHERE name = 'autopilot') AND CASE
    WHEN e.id IS NOT NULL THEN e.origin != '' OR e.type != 'chat.message' AND e.type NOT GLOB 'command.*'
    WHEN json_valid(m.body) THEN m.body ->> 'role' = 'user' AND instr(m.body ->> 'content', 'If the owner need not hear of it, answer only') END);

-- revision counts the times that messages were taken out of the history.
ALTER TABLE sessions ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- time is when it was last added.
ALTER TABLE long_results ADD COLUMN time INTEGER NOT NULL DEFAULT 0;
UPDATE long_results SET time = coalesce((SELECT updated FROM sessions WHERE id = session), 0);

-- The index may still have the words of messages that were deleted.
INSERT INTO settings SELECT 'index_has_deleted', '1' WHERE EXISTS (SELECT 1 FROM message_words);
