-- query and files are JSON, or '' for an event that is no webhook. verified marks one that came by a route of [webhooks].
ALTER TABLE events ADD COLUMN query TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN files TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN verified INTEGER NOT NULL DEFAULT 0;

-- Each file as a watch handler last had an event for it. source is the policy ('') or the plugin that has the handler.
CREATE TABLE watched_files (
  handler TEXT NOT NULL, path TEXT NOT NULL, source TEXT NOT NULL, size INTEGER NOT NULL, modified INTEGER NOT NULL,
  PRIMARY KEY (handler, path)
) WITHOUT ROWID;
