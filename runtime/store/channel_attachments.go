package store

import "strings"

// attachmentSetting starts the names of the settings that list the saved attachments. Their folder may also hold
// files of the owner's or of another agent's, which must never be deleted.
const attachmentSetting = "attachment/"

// SavedFile is an attachment on disk, with the time of modification that saving gave it.
type SavedFile struct {
	Path     string
	Modified Time
}

// NoteAttachment lists a saved file.
func (tx *Tx) NoteAttachment(file SavedFile) {
	tx.exec("INSERT OR REPLACE INTO settings VALUES (?, ?)", attachmentSetting+file.Path, file.Modified)
}

// ForgetAttachment takes a file off the list.
func (tx *Tx) ForgetAttachment(path string) {
	tx.exec("DELETE FROM settings WHERE name = ?", attachmentSetting+path)
}

// AttachmentsBefore returns the listed files that were saved before a time.
func (tx *Tx) AttachmentsBefore(before Time) []SavedFile {
	files := all(tx, func(f *SavedFile) []any { return []any{&f.Path, &f.Modified} },
		"SELECT name, value FROM settings WHERE name > ?1 AND name < ?1 || x'ff' AND value < ?2", attachmentSetting, before)
	for i := range files {
		files[i].Path = strings.TrimPrefix(files[i].Path, attachmentSetting)
	}
	return files
}

// EachLiveText passes visit, until that returns false, every text that can still lead the model, a handler or a page
// to an attachment. What a summary stands for cannot, unless the summary repeats it.
func (tx *Tx) EachLiveText(visit func(text string) bool) {
	var text string
	tx.each(`SELECT summary FROM sessions
		UNION ALL SELECT body FROM sessions s JOIN messages m ON m.session = s.id AND m.id >= s.first_message
		UNION ALL SELECT value FROM state
		UNION ALL SELECT message FROM timers
		UNION ALL SELECT request FROM approvals
		UNION ALL SELECT data FROM events WHERE chat != '' OR origin != ''`, nil, []any{&text}, func() bool { return visit(text) })
}
