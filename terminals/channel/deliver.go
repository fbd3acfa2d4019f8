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
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
)

// Outgoing is one part of an outbox message, which the platform shows as a message: a piece of its text, or one file.
type Outgoing struct {
	Chat string
	To   Address
	// Key is 32 hex digits that are the same at every try of this part, after a crash too.
	Key  string
	Text string
	File *File
	// Plain text must be shown as it is, and not as Markdown.
	Plain bool
	// Request is the id of the request for approval that it ends, or 0.
	Request int64
	// Buttons go under the text.
	Buttons []Button
	// Answers is the message that it replies to, if that is known.
	Answers Message
	// More is set if further parts follow.
	More bool
}

// shortestPart is where halving a part that is too long ends.
const shortestPart = 200

// partLimit is how long the parts of one outbox message may be. It is stored once it has been halved: a part whose
// outcome is unknown must be cut the same way at the next try, or the platform would not know it again.
type partLimit struct {
	Message int64
	Units   int
}

func (d *delivery) limitState() string { return "parts/" + d.common.Chat }

// delivery is one try at an outbox message, from where the last one ended.
type delivery struct {
	*Channel
	message store.OutboxMessage
	files   []string
	// common has what all the parts share.
	common Outgoing
	limit  partLimit
	// refusal is the error of the first part that will never be taken. The others still go.
	refusal error
}

func (c *Channel) deliver(ctx context.Context, message store.OutboxMessage) error {
	d := &delivery{Channel: c, message: message}
	c.awaitDraft(message.Chat)
	err := d.prepare(ctx)
	if sender, whole := c.Platform.(WholeSender); whole && err == nil {
		err = d.sendWhole(ctx, sender)
	}
	if err == nil {
		err = d.sendText(ctx)
	}
	if err == nil {
		err = d.sendFiles(ctx)
	}
	if err != nil {
		c.asked.Delete(d.common.Chat)
		failure := FailureOf(err)
		return &outbox.Undelivered{Reason: err.Error(), Wait: failure.Wait, Throttled: failure.Kind == Throttled, Closed: failure.Kind == Closed}
	}
	if d.refusal != nil {
		c.asked.Delete(d.common.Chat)
		return &outbox.Undelivered{Reason: d.refusal.Error(), Final: true}
	}
	return nil
}

func (d *delivery) prepare(ctx context.Context) error {
	_ = d.message.Files.Decode(&d.files) // only send_message writes it
	d.common = Outgoing{To: addressOf(d.message.Chat), Plain: d.message.Kind == store.KindApproval || d.message.Kind == store.KindQuestion}
	owner, err := d.readOwner(ctx)
	if d.common.To.ID = cmp.Or(d.common.To.ID, owner); d.common.To.ID == "" {
		return cmp.Or(err, d.errNoOwner())
	}
	d.common.Chat = d.chatName(d.common.To)
	if err := d.State(ctx, d.limitState(), &d.limit); err != nil {
		return err
	}
	if d.limit.Message != d.message.ID {
		d.limit = partLimit{d.message.ID, d.Platform.TextLimit()}
	}
	answered, err := d.Service.Store.ChannelMessageOf(ctx, d.Name, d.message.Event)
	if answered.Chat == d.message.Chat {
		_ = answered.Body.Decode(&d.common.Answers) // only Take writes it
	}
	return err
}

func (c *Channel) errNoOwner() error {
	if _, scripted := c.Platform.(*script); scripted {
		return fmt.Errorf("%s has no chat of the owner's yet; give channel() an ownerChat, or write to it as the owner", c.Name)
	}
	return fmt.Errorf("%s has no owner yet; name the user in the config, or write to the bot and run the `mcp-agent pair` line that it answers with", c.Name)
}

func (d *delivery) sendText(ctx context.Context) error {
	text := d.message.Text
	splitter := NewSplitter(text, min(d.message.Progress, len(text)))
	for d.message.Progress < len(text) {
		part := d.common
		var end int
		if part.Text, end = splitter.Peek(d.limit.Units); part.Plain && end == len(text) {
			part.Request = d.message.Approval
		}
		if strings.TrimSpace(text[end:]) == "" {
			part.Buttons = buttonsOf(d.Language(d.common.To), d.message)
		}
		err := d.send(ctx, part, end)
		if FailureOf(err).Kind == TooLong && d.limit.Units > shortestPart {
			d.limit.Units /= 2
			if err := d.SetState(ctx, d.limitState(), d.limit); err != nil {
				return err
			}
			continue
		}
		if err := d.advance(ctx, end, err); err != nil {
			return err
		}
		splitter.Advance(end)
	}
	return nil
}

func (d *delivery) sendFiles(ctx context.Context) error {
	for _, path := range d.files[d.message.Progress-len(d.message.Text):] {
		part, end := d.common, d.message.Progress+1
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = Failf(Refused, "the outbox's copy of %s is gone", filepath.Base(path))
		} else if err == nil {
			part.File = &File{Name: filepath.Base(path), Data: data}
			err = d.send(ctx, part, end)
		}
		if err := d.advance(ctx, end, err); err != nil {
			return err
		}
		if err := d.Service.Store.Sync(ctx); err != nil {
			return err
		}
		_ = os.RemoveAll(filepath.Dir(path)) // at worst the copy stays
	}
	return nil
}

// send delivers the part that takes the message's progress to end.
func (d *delivery) send(ctx context.Context, part Outgoing, end int) error {
	if part.Text == "" && part.File == nil {
		return nil
	}
	part.Key, part.More = d.key(end), end < d.size()
	// The answer to a request can be here before the platform has confirmed the send.
	if d.asked.Delete(part.Chat); part.Request != 0 {
		d.asked.Store(part.Chat, part.Request)
	}
	var id string
	err := Retry(ctx, func() (err error) {
		id, err = d.Platform.Send(ctx, part)
		return err
	}, func(failure Failure) bool { return failure.Kind == Unexplained })
	if err == nil && id != "" && part.Text != "" { // for quotes that give only the id
		row := store.ChannelMessage{Channel: d.Name, ID: id, Chat: part.Chat, Time: store.Now()}
		row.Body = store.Encode(Message{Text: agent.Abridge(part.Text, quoteBytes)})
		_ = d.Service.Store.AddChannelMessage(ctx, row) // without it, such a quote is reported as unknown
	}
	return err
}

// key is the Key of the part that takes the message's progress to end.
func (d *delivery) key(end int) string {
	key := sha256.Sum256(fmt.Appendln(nil, d.message.Chat, d.message.ID, d.message.Time, d.message.Progress, end))
	return fmt.Sprintf("%x", key[:16])
}

func (d *delivery) size() int { return len(d.message.Text) + len(d.files) }

// advance moves past a part, unless its failure holds the whole message for a later try.
func (d *delivery) advance(ctx context.Context, end int, failure error) error {
	switch FailureOf(failure).Kind {
	case Refused, Unexplained, TooLong:
		d.refusal = cmp.Or(d.refusal, failure)
	default:
		if failure != nil {
			return failure
		}
	}
	if d.message.Progress = end; end == d.size() && d.files == nil {
		return nil // the outbox marks it as sent
	}
	// A crash before this is stored repeats the part under its key.
	return store.Retry(ctx, func(ctx context.Context) error { return d.Service.Store.SetDeliveryProgress(ctx, d.message.ID, end) })
}
