package email

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
)

// largestMail has room for the largest attachment in base64.
const largestMail = 48 << 20

// received is a mail, or at first only its header.
type received struct {
	entry
	raw, body []byte
	header    mail.Header
	// sender is the address in From, which is only a claim until prove has passed it. The owner's is as the config has it.
	sender string
}

// ignored says why a mail is not heard.
type ignored string

func (why ignored) Error() string { return string(why) }

// receive returns a mail as a message, or none if it is ignored or came before.
func (a *account) receive(ctx context.Context, in *inbox, e entry) ([]channel.Message, error) {
	m, err := a.fetch(in, e, imap.PartSpecifierHeader) // so that a stranger's mail is not downloaded
	if err == nil {
		m, err = a.fetch(in, e, imap.PartSpecifierNone)
	}
	if err == nil {
		err = a.prove(ctx, m)
	}
	if why, ok := errors.AsType[ignored](err); ok {
		level := slog.LevelInfo
		if m.sender == a.owner && automatic(m.header) == "" { // they may be waiting for an answer
			level = slog.LevelWarn
		}
		slog.Log(ctx, level, "a mail was ignored", "channel", a.channel.Name, "from", m.sender, "reason", a.excerpt(why))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return a.toMessage(ctx, m)
}

func (a *account) fetch(in *inbox, e entry, part imap.PartSpecifier) (m received, err error) {
	raw, err := in.read(e, part)
	if err != nil {
		return m, err
	}
	if m, err = parseMail(raw); err != nil {
		return m, ignored("its header cannot be read")
	}
	m.entry = e
	return m, a.screen(&m)
}

func parseMail(raw []byte) (received, error) {
	source := bytes.NewReader(raw)
	buffered := bufio.NewReader(source)
	header, err := textproto.ReadHeader(buffered)
	body := raw[len(raw)-source.Len()-buffered.Buffered():]
	return received{raw: raw, body: body, header: mail.Header{Header: message.Header{Header: header}}}, err
}

// toMessage reads a proved mail, and saves its files.
func (a *account) toMessage(ctx context.Context, m received) ([]channel.Message, error) {
	// A signature covers the date, the subject and the body, so a copy is known even if its other headers were changed.
	date, _ := m.header.Date() // screen has read it
	subject := subjectOf(m.header)
	fingerprint := digest(m.sender, fmt.Sprint(date.Unix()), subject, fmt.Sprintf("%x", sha256.Sum256(m.body)))
	ownID, _ := m.header.MessageID()
	id := storedID(m.sender, cmp.Or(ownID, fingerprint))
	if known, err := a.channel.Service.Store.ChannelMessage(ctx, a.channel.Name, id); err != nil || known.Seq != 0 {
		return nil, err
	}
	references := referencesOf(m.header)
	thread, continues, err := a.threadOf(ctx, m.sender, references, cmp.Or(ownID, fingerprint))
	if err != nil {
		return nil, err
	}
	body := readBody(m.header.Header, m.body, a.htmlReader(ctx))
	if ctx.Err() != nil { // which may have cut the reading short
		return nil, ctx.Err()
	}
	own, others := a.wordsOf(subject, body.text(), continues)
	if chat.IsCommand(own) { // no conversation would own its files, or ever delete them
		body.files, body.damaged, others = nil, false, ""
	}
	saved, notes, err := a.save(fingerprint, body.files)
	if err != nil {
		return nil, undecided{err}
	}
	if body.damaged {
		notes = append(notes, "\n[A part of this mail could not be read]")
	}
	if ownID != "" {
		references = append(references, ownID)
	}
	return []channel.Message{{
		ID: id, Fingerprint: fingerprint, Token: id, From: channel.Address{ID: m.sender, Thread: thread}, Sender: m.sender,
		Text: own + strings.Join(notes, ""), Forwarded: others, Saved: saved,
		Extra: []byte(store.Encode(parent{subject, trimReferences(references)})),
	}}, nil
}

// htmlReader converts in a worker, since a little HTML can take gigabytes. It loads nothing that the HTML names.
func (a *account) htmlReader(ctx context.Context) func(string) (string, error) {
	deadline := time.Now().Add(commandTimeout) // for all of a mail's parts
	return func(source string) (string, error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		text, _, err := a.channel.Documents.WebPage(ctx, []byte(source), "", true)
		return text, err
	}
}

// wordsOf separates what the sender wrote from what they pass on. continues is set if the session has the thread so far.
func (a *account) wordsOf(subject, text string, continues bool) (own, others string) {
	if a.secret != "" { // a quoted header may hold it
		text = config.Redact(text, []string{a.secret})
	}
	words := separate(text, isForward(subject))
	own = words.own
	if !continues || words.needed {
		others = words.others
	}
	first, _, _ := strings.Cut(strings.ReplaceAll(own, "\n--\n", "\n\n"), "\n\n")
	switch {
	case chat.IsCommand(first): // without the signature below it
		return oneLine(first), ""
	case continues && !isForward(subject) || subject == "" || strings.HasPrefix(own, "/"):
	case isForward(subject) || isReply(subject): // someone else has written it
		others = strings.TrimSpace("Subject: " + subject + "\n\n" + others)
	case own == "" || chat.IsCommand(subject):
		own = subject
	default:
		own = "Subject: " + subject + "\n\n" + own
	}
	return own, others
}

// save returns notes for the model on the files that it leaves out.
func (a *account) save(id string, files []channel.File) (saved []events.Attachment, notes []string, err error) {
	const mostFiles = 50
	if len(files) > mostFiles {
		files, notes = files[:mostFiles], []string{fmt.Sprintf("\n[Only the first %d of %d attachments were saved]", mostFiles, len(files))}
	}
	for i, file := range files {
		attachment, err := channel.SaveAttachment(a.channel.Attachments(), fmt.Sprint(a.channel.Name, id, "/", i), file.Name, file.Data)
		switch {
		case channel.FailureOf(err).Kind == channel.Refused:
			notes = append(notes, fmt.Sprintf("\n[Attachment %d could not be saved: %v]", i+1, err))
		case err != nil:
			return nil, nil, err
		default:
			saved = append(saved, attachment)
		}
	}
	return saved, notes, nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:16])
}

// storedID has the sender in it, so that nobody can use up the id of another's mail.
func storedID(sender, messageID string) string { return digest(sender, messageID) }
