-- A sleeping run has 0 as finished, which keeps it out of its lane. segment counts the waits that it has committed at,
-- and code is the hash of the program that it finishes on, until it is done.
ALTER TABLE runs ADD COLUMN segment INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN code TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_sleeping ON runs (id) WHERE finished = 0;
CREATE INDEX runs_code ON runs (code) WHERE code != '';
CREATE TABLE programs (hash TEXT PRIMARY KEY, source TEXT NOT NULL, subscriptions TEXT NOT NULL, code BLOB NOT NULL);

-- retriable marks a failed call that is known to have had no effect.
ALTER TABLE records ADD COLUMN segment INTEGER NOT NULL DEFAULT 0;
ALTER TABLE records ADD COLUMN retriable INTEGER NOT NULL DEFAULT 0;

-- A run's calls of sleep, waitFor and ask. ended is when the outcome came, which is the event, the answer or neither.
-- segment is the one that the outcome began, or 0 while the run has not had it.
CREATE TABLE waits (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run INTEGER NOT NULL,
  number INTEGER NOT NULL,
  kind TEXT NOT NULL,
  args TEXT NOT NULL,
  started INTEGER NOT NULL,
  due INTEGER NOT NULL,
  open INTEGER NOT NULL DEFAULT 1,
  withdrawn INTEGER NOT NULL DEFAULT 0,
  ended INTEGER NOT NULL DEFAULT 0,
  event INTEGER NOT NULL DEFAULT 0,
  answer TEXT,
  segment INTEGER NOT NULL DEFAULT 0,
  UNIQUE (run, number)
);
CREATE INDEX waits_due ON waits (due) WHERE open;
CREATE INDEX waits_questions ON waits (id) WHERE open AND kind = 'ask';
CREATE INDEX waits_event ON waits (event) WHERE event != 0;

-- A shape is a pattern with the paths that a waitFor compares. A key is a shape with the digest of values at those paths.
-- event_keys has every event of a shape whose first run is after indexed_after; that run's id is its position.
CREATE TABLE shapes (
  id INTEGER PRIMARY KEY AUTOINCREMENT, wild INTEGER NOT NULL, pattern TEXT NOT NULL, paths TEXT NOT NULL, indexed_after INTEGER NOT NULL,
  UNIQUE (wild, pattern, paths)
);
CREATE TABLE event_keys (
  shape INTEGER NOT NULL, digest BLOB NOT NULL, position INTEGER NOT NULL, event INTEGER NOT NULL, arrived INTEGER NOT NULL,
  PRIMARY KEY (shape, digest, position)
) WITHOUT ROWID;
-- The keys of the open waits. watches marks one that takes nothing away from otherwise.
CREATE TABLE wait_keys (
  shape INTEGER NOT NULL, digest BLOB NOT NULL, wait INTEGER NOT NULL, watches INTEGER NOT NULL, PRIMARY KEY (shape, digest, wait)
) WITHOUT ROWID;
CREATE INDEX wait_keys_wait ON wait_keys (wait);

-- question is the wait that a message asks about, and choices its list of answers.
ALTER TABLE outbox ADD COLUMN question INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN choices TEXT NOT NULL DEFAULT '';

-- expires is 0 for a value that stays.
ALTER TABLE state ADD COLUMN expires INTEGER NOT NULL DEFAULT 0;
ALTER TABLE state_history ADD COLUMN expires INTEGER NOT NULL DEFAULT 0;
CREATE INDEX state_expires ON state (expires) WHERE expires != 0;
