-- Times are Unix milliseconds.

CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- An event never changes. Its status is that of its runs.
CREATE TABLE events (
  id INTEGER PRIMARY KEY,
  type TEXT NOT NULL,
  time INTEGER NOT NULL,
  origin TEXT NOT NULL,
  chat TEXT NOT NULL,
  sender TEXT NOT NULL,
  owner INTEGER NOT NULL,
  in_group INTEGER NOT NULL,
  depth INTEGER NOT NULL,
  key TEXT,
  delivery TEXT,
  headers TEXT NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX events_key ON events (key) WHERE key IS NOT NULL;
CREATE INDEX events_delivery ON events (delivery) WHERE delivery IS NOT NULL;

-- Events that have not been matched with handlers: delayed, or added by another process.
CREATE TABLE unrouted (event INTEGER PRIMARY KEY, due INTEGER NOT NULL);
CREATE INDEX unrouted_due ON unrouted (due);

-- One handler's work on one event. finished is NULL while it is pending, running or waiting.
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  event INTEGER NOT NULL,
  handler TEXT NOT NULL,
  lane TEXT NOT NULL,
  status TEXT NOT NULL,
  queued INTEGER NOT NULL,
  due INTEGER NOT NULL,
  tries INTEGER NOT NULL DEFAULT 0,
  started INTEGER NOT NULL DEFAULT 0,
  batch INTEGER, -- the first run of its batch, which has the records of them all
  finished INTEGER,
  error TEXT NOT NULL DEFAULT '',
  result TEXT NOT NULL DEFAULT '',
  effects TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_event ON runs (event);
CREATE INDEX runs_batch ON runs (batch) WHERE batch IS NOT NULL;
CREATE INDEX runs_unfinished ON runs (handler, lane) WHERE finished IS NULL;

-- The lanes with unfinished runs, and when the first of each may start.
CREATE TABLE lanes (
  handler TEXT NOT NULL, lane TEXT NOT NULL, due INTEGER NOT NULL, PRIMARY KEY (handler, lane)
) WITHOUT ROWID;
CREATE INDEX lanes_due ON lanes (handler, due);

-- A run's tool calls, fetches and turns.
CREATE TABLE records (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL,
  key TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  acts INTEGER NOT NULL,
  started INTEGER NOT NULL,
  finished INTEGER NOT NULL,
  error TEXT NOT NULL,
  args TEXT NOT NULL,
  answer TEXT NOT NULL,
  approval INTEGER NOT NULL DEFAULT 0,
  UNIQUE (run, key)
);

CREATE TABLE state (space TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (space, key));
-- What a key held before its first change in each hour; '' is nothing. A replay starts from this.
CREATE TABLE state_history (
  hour INTEGER NOT NULL, space TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (hour, space, key)
);

CREATE TABLE schedules (handler TEXT PRIMARY KEY, due INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE timers (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  due INTEGER NOT NULL,
  cron TEXT NOT NULL,
  zone TEXT NOT NULL,
  chat TEXT NOT NULL,
  guest INTEGER NOT NULL,
  reminder INTEGER NOT NULL,
  message TEXT NOT NULL
);
CREATE INDEX timers_due ON timers (due);

-- chat is '' until there is a way to the owner. session is the history that the text has yet to join.
-- sent is NULL while the letter waits, and 0 while it is held for a digest. One that was given up on is sent, with an error.
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  time INTEGER NOT NULL,
  kind TEXT NOT NULL,
  chat TEXT NOT NULL,
  session TEXT NOT NULL,
  sent INTEGER,
  error TEXT NOT NULL DEFAULT '',
  event INTEGER NOT NULL DEFAULT 0,
  progress INTEGER NOT NULL DEFAULT 0,
  files TEXT NOT NULL DEFAULT '',
  text TEXT NOT NULL
);
CREATE INDEX outbox_unsent ON outbox (chat) WHERE sent IS NULL;
CREATE INDEX outbox_held ON outbox (chat) WHERE sent = 0;
CREATE INDEX outbox_unnoted ON outbox (session) WHERE session != '';
CREATE INDEX outbox_sends ON outbox (sent) WHERE kind = 'send';

CREATE TABLE approvals (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  time INTEGER NOT NULL,
  status TEXT NOT NULL,
  digest TEXT NOT NULL,
  request TEXT NOT NULL,
  result TEXT NOT NULL DEFAULT ''
);
CREATE INDEX approvals_status ON approvals (status);
CREATE INDEX approvals_digest ON approvals (digest);

-- Those who asked for an approval and have not had its outcome.
CREATE TABLE askers (
  approval INTEGER NOT NULL, run INTEGER NOT NULL, session INTEGER NOT NULL, caller TEXT NOT NULL,
  UNIQUE (approval, run, session)
);

-- Lasting answers. session 0 is "always".
CREATE TABLE grants (
  id INTEGER PRIMARY KEY AUTOINCREMENT, tool TEXT NOT NULL, scope TEXT NOT NULL, session INTEGER NOT NULL,
  UNIQUE (tool, scope, session)
);

-- Of the sessions with one name, the one with the highest rank is in use.
-- summary stands for the messages before first_message.
CREATE TABLE sessions (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  rank INTEGER NOT NULL,
  guest INTEGER NOT NULL,
  created INTEGER NOT NULL,
  updated INTEGER NOT NULL,
  title TEXT NOT NULL DEFAULT '',
  settings TEXT NOT NULL DEFAULT '',
  prompt_tokens INTEGER NOT NULL DEFAULT 0,
  completion_tokens INTEGER NOT NULL DEFAULT 0,
  first_message INTEGER NOT NULL DEFAULT 0,
  summary TEXT NOT NULL DEFAULT ''
);
CREATE INDEX sessions_name ON sessions (name, rank);

CREATE TABLE messages (
  id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, turn TEXT NOT NULL, time INTEGER NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX messages_session ON messages (session);
CREATE VIRTUAL TABLE message_words USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'porter unicode61');

-- The whole text of tool results that were too long to show.
CREATE TABLE long_results (id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX long_results_session ON long_results (session);

-- By quarter of an hour, so that a day in any time zone is a whole number of rows.
CREATE TABLE usage (
  time INTEGER PRIMARY KEY, calls INTEGER NOT NULL, tokens INTEGER NOT NULL, unattended_tokens INTEGER NOT NULL
);
