package store

import "context"

// FileVersion is a file as it was at one time. Its JSON is the data of a watch handler's event.
type FileVersion struct {
	// Path starts at the agent folder, and has forward slashes.
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified Time   `json:"modified"`
}

// WatchedFile is the version of a file that a handler was last told of.
type WatchedFile struct {
	Source, Handler string
	FileVersion
}

// FileChange is a version to note, with the event that tells of it, if one is due.
type FileChange struct {
	WatchedFile
	Event *RoutedEvent
}

// WatchedFiles returns those of all handlers.
func (s *Store) WatchedFiles(ctx context.Context) ([]WatchedFile, error) {
	return query(ctx, s, func(tx *tx) []WatchedFile {
		return all(tx, func(f *WatchedFile) []any {
			return []any{&f.Source, &f.Handler, &f.Path, &f.Size, (*int64)(&f.Modified)}
		},
			"SELECT source, handler, path, size, modified FROM watched_files")
	})
}

// NoteFileChanges stores each version together with its event, so that no crash can lose or repeat one.
func (s *Store) NoteFileChanges(ctx context.Context, changes []FileChange, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for _, c := range changes {
			tx.exec(`INSERT INTO watched_files VALUES (?, ?, ?, ?, ?)
				ON CONFLICT (handler, path) DO UPDATE SET size = excluded.size, modified = excluded.modified`,
				c.Handler, c.Path, c.Source, c.Size, int64(c.Modified))
			if c.Event != nil {
				tx.addEvent(c.Event, now)
			}
		}
	})
}

// ForgetFiles makes these files new to their handlers again.
func (s *Store) ForgetFiles(ctx context.Context, files []WatchedFile) error {
	return s.write(ctx, func(tx *tx) {
		for _, file := range files {
			tx.exec("DELETE FROM watched_files WHERE handler = ? AND path = ?", file.Handler, file.Path)
		}
	})
}
