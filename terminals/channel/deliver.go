package channel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
)

// Outgoing is one message: a part of a letter's text, or one of its files.
type Outgoing struct {
	Chat string
	To   Address
	// Key is 32 hex digits that are the same at every try of this message, after a crash too.
	Key  string
	Text string
	File *File
	// Plain text must be shown as it is, and not as Markdown.
	Plain bool
	// Request is the id of the request for approval that it ends, or 0.
	Request int64
	// Answers is the message that it replies to, if that is known.
	Answers Message
	// More is set if the letter has further messages.
	More bool
}

// shortestPart is where halving a part that is too long ends.
const shortestPart = 200

// partLimit is the length of a letter's parts. It is stored once it has been halved: a part whose outcome is unknown
// must be cut the same way at the next try, or the platform would not know it again.
type partLimit struct {
	Letter int64
	Units  int
}

func (d *delivery) partState() string { return "parts/" + d.common.Chat }

// delivery is one try at a letter, from where the last one ended.
type delivery struct {
	*Channel
	letter store.Letter
	files  []string
	common Outgoing
	parts  partLimit
	// refusal is the first of its messages that will never be taken. The others still go.
	refusal error
}

func (c *Channel) deliver(ctx context.Context, letter store.Letter) error {
	d := &delivery{Channel: c, letter: letter}
	err := d.prepare()
	if err == nil {
		err = d.sendText(ctx)
	}
	if err == nil {
		err = d.sendFiles(ctx)
	}
	if err != nil {
		c.asked.Delete(d.common.Chat)
		failure := FailureOf(err)
		return &inbox.Undelivered{Reason: err.Error(), Wait: failure.Wait, Throttled: failure.Kind == Throttled, Closed: failure.Kind == Closed}
	}
	if d.refusal != nil {
		c.asked.Delete(d.common.Chat)
		return &inbox.Undelivered{Reason: d.refusal.Error(), Final: true}
	}
	return nil
}

func (d *delivery) prepare() error {
	_ = d.letter.Files.Decode(&d.files) // only send_message writes it
	d.common = Outgoing{To: addressOf(d.letter.Chat), Plain: d.letter.Kind == approval.LetterKind}
	err := d.Service.Store.Look(func(tx *store.Tx) {
		d.common.To.ID = cmp.Or(d.common.To.ID, d.readOwner(tx))
		d.common.Chat = d.chatName(d.common.To)
		if _ = d.state(tx, d.partState()).Decode(&d.parts); d.parts.Letter != d.letter.ID {
			d.parts = partLimit{d.letter.ID, d.Platform.TextLimit()}
		}
		if row, found := tx.ChannelMessageOf(d.Name, d.letter.Event); found && row.Chat == d.letter.Chat {
			_ = row.Body.Decode(&d.common.Answers) // only take writes it
		}
	})
	if err == nil && d.common.To.ID == "" {
		return d.errNoOwner()
	}
	return err
}

func (c *Channel) errNoOwner() error {
	return fmt.Errorf("%s has no owner yet; name the user in the config, or write to the bot and run the `mcp-agent pair` line that it answers with", c.Name)
}

func (d *delivery) sendText(ctx context.Context) error {
	text := d.letter.Text
	parts := NewSplitter(text, min(d.letter.Progress, len(text)))
	for d.letter.Progress < len(text) {
		message := d.common
		var end int
		if message.Text, end = parts.Peek(d.parts.Units); message.Plain && end == len(text) {
			message.Request = approval.RequestID(text)
		}
		err := d.send(ctx, message, end)
		if FailureOf(err).Kind == TooLong && d.parts.Units > shortestPart {
			d.parts.Units /= 2
			if err := d.Service.Store.Write(func(tx *store.Tx) { d.setState(tx, d.partState(), d.parts) }); err != nil {
				return err
			}
			continue
		}
		if err := d.advance(end, err); err != nil {
			return err
		}
		parts.Advance(end)
	}
	return nil
}

func (d *delivery) sendFiles(ctx context.Context) error {
	for _, path := range d.files[d.letter.Progress-len(d.letter.Text):] {
		message, end := d.common, d.letter.Progress+1
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = Failf(Refused, "the outbox's copy of %s is gone", filepath.Base(path))
		} else if err == nil {
			message.File = &File{Name: filepath.Base(path), Data: data}
			err = d.send(ctx, message, end)
		}
		if err := d.advance(end, err); err != nil {
			return err
		}
		if err := d.Service.Store.Sync(); err != nil {
			return err
		}
		_ = os.RemoveAll(filepath.Dir(path)) // at worst the copy stays
	}
	return nil
}

// send delivers the message that takes the letter's progress to end.
func (d *delivery) send(ctx context.Context, message Outgoing, end int) error {
	if message.Text == "" && message.File == nil {
		return nil
	}
	key := sha256.Sum256(fmt.Appendln(nil, d.letter.Chat, d.letter.ID, d.letter.Time, d.letter.Progress, end))
	message.Key, message.More = fmt.Sprintf("%x", key[:16]), end < d.size()
	// The answer to a request can be here before the platform has confirmed the send.
	if d.asked.Delete(message.Chat); message.Request != 0 {
		d.asked.Store(message.Chat, message.Request)
	}
	var id string
	err := Retry(ctx, func() (err error) {
		id, err = d.Platform.Send(ctx, message)
		return err
	}, func(failure Failure) bool { return failure.Kind == Unexplained })
	if err == nil && id != "" && message.Text != "" { // for quotes that give only the id
		row := store.ChannelMessage{Channel: d.Name, ID: id, Time: store.Now(), Stage: store.DealtWith}
		row.Chat, row.Body = message.Chat, store.Encode(Message{Text: agent.Abridge(message.Text, quoteBytes)})
		d.Service.Store.Queue(func(tx *store.Tx) { tx.AddChannelMessage(row) })
	}
	return err
}

func (d *delivery) size() int { return len(d.letter.Text) + len(d.files) }

// advance moves past a message, unless its failure is one that holds the letter.
func (d *delivery) advance(end int, failure error) error {
	switch FailureOf(failure).Kind {
	case Refused, Unexplained, TooLong:
		d.refusal = cmp.Or(d.refusal, failure)
	default:
		if failure != nil {
			return failure
		}
	}
	if d.letter.Progress = end; end == d.size() && d.files == nil {
		return nil // the outbox marks it as sent
	}
	// A crash before this is committed repeats the part under its key. TakeReply commits it before the next is sent.
	id := d.letter.ID
	d.Service.Store.Queue(func(tx *store.Tx) { tx.MarkProgress(id, end) })
	return nil
}
