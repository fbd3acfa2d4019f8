package channel

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"mcp-agent/runtime/store"
)

// WholeSender is a Platform that takes all of an outbox message at once. Its Send is not called.
type WholeSender interface {
	SendWhole(ctx context.Context, message Whole) error
}

// Whole is an outbox message with all its text and files.
type Whole struct {
	Outgoing
	Files []File
	// Prompted is set if it answers something that the chat wrote.
	Prompted bool
}

// sendWhole leaves nothing for sendText and sendFiles to do, unless it fails.
func (d *delivery) sendWhole(ctx context.Context, sender WholeSender) error {
	if d.message.Progress == d.size() {
		return nil
	}
	message := Whole{Outgoing: d.common, Prompted: d.message.Kind == store.KindReply || d.common.Answers.ID != ""}
	message.Key, message.Text, message.Request = d.key(d.size()), d.message.Text, d.message.Approval
	var err error
	if message.Files, err = readCopies(d.files); err == nil {
		if d.asked.Delete(message.Chat); message.Plain {
			d.asked.Store(message.Chat, message.Request)
		}
		err = sender.SendWhole(ctx, message)
	}
	if err := d.advance(ctx, d.size(), err); err != nil || d.files == nil {
		return err
	}
	if err := d.Service.Store.Sync(ctx); err != nil {
		return err
	}
	for _, path := range d.files {
		_ = os.RemoveAll(filepath.Dir(path)) // at worst the copy stays
	}
	return nil
}

func readCopies(paths []string) (files []File, err error) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = Failf(Refused, "the outbox's copy of %s is gone", filepath.Base(path))
		}
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: filepath.Base(path), Data: data})
	}
	return files, nil
}
