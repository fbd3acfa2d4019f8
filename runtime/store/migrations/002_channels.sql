-- The recent messages of the chat channels. One is stored here before the platform is told that it arrived.
-- stage: 0 waits for the inbox, 1 is a command that has begun to run, 2 is dealt with.
-- token is what a reply must name. tries numbers the replies to it, and replies counts those that may have been taken.
CREATE TABLE channel_messages (
  seq INTEGER PRIMARY KEY,
  channel TEXT NOT NULL,
  id TEXT NOT NULL,
  chat TEXT NOT NULL,
  time INTEGER NOT NULL,
  stage INTEGER NOT NULL,
  urgent INTEGER NOT NULL,
  token TEXT NOT NULL,
  tries INTEGER NOT NULL DEFAULT 0,
  replies INTEGER NOT NULL DEFAULT 0,
  body TEXT NOT NULL,
  UNIQUE (channel, id)
);
CREATE INDEX channel_messages_waiting ON channel_messages (chat, urgent) WHERE stage < 2;
CREATE INDEX channel_messages_tokens ON channel_messages (chat, time) WHERE token != '';

CREATE TABLE pairings (
  code TEXT PRIMARY KEY, account TEXT NOT NULL, sender TEXT NOT NULL, chat TEXT NOT NULL, time INTEGER NOT NULL,
  told INTEGER NOT NULL
) WITHOUT ROWID;
