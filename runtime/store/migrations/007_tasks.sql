-- A task is a timer whose message the model carries out. given has the addresses that the owner typed in asking for it.
ALTER TABLE timers ADD COLUMN task INTEGER NOT NULL DEFAULT 0;
ALTER TABLE timers ADD COLUMN given TEXT NOT NULL DEFAULT '';
