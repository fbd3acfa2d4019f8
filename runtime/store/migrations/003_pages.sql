-- What a web chat shows beside a session's history: a person's message (event) or a delivered letter.
-- echo is the message of the history that a letter only repeats.
CREATE TABLE asides (
  id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, time INTEGER NOT NULL,
  event INTEGER UNIQUE, letter INTEGER UNIQUE, echo INTEGER UNIQUE
);
CREATE INDEX asides_session ON asides (session);
CREATE TRIGGER asides_of_session AFTER DELETE ON sessions BEGIN DELETE FROM asides WHERE session = old.id; END;

CREATE INDEX runs_failed ON runs (event) WHERE status = 'failed';
CREATE INDEX records_turns ON records (started) WHERE kind = 'turn';
