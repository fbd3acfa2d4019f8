package email

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"mime"
	"path"
	"strings"
	"time"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/markdown"
)

// compose returns the bytes of a mail.
func (a *account) compose(ctx context.Context, m channel.Whole) ([]byte, error) {
	to, thread := m.To.ID, m.To.Thread
	if m.Request != 0 && m.Plain && to == a.owner {
		line, _, err := a.approvalLine(ctx, m.Request)
		if err != nil {
			return nil, err
		}
		m.Text += "\n\n" + codeAdvice.In(a.channel.Language(m.To)) + line
	}
	answered, err := a.parentOf(ctx, m)
	if err != nil {
		return nil, err
	}
	var header mail.Header
	header.SetDate(time.Now())
	header.SetAddressList("From", []*mail.Address{{Address: a.address}})
	header.SetAddressList("To", []*mail.Address{{Address: to}})
	if a.secret != "" && to == a.owner {
		header.SetAddressList("Reply-To", []*mail.Address{{Address: a.secretAddress()}})
	}
	header.SetMessageID(a.messageID(m.Key, thread))
	header.Set("X-Auto-Response-Suppress", "All")
	if answered == nil {
		header.Set("Auto-Submitted", "auto-generated")
		header.SetSubject(subjectFor(m))
	} else {
		header.Set("Auto-Submitted", "auto-replied")
		header.SetSubject(replySubject(answered.Subject))
		header.SetMsgIDList("References", answered.References)
		header.SetMsgIDList("In-Reply-To", answered.References[max(len(answered.References)-1, 0):])
	}
	var out bytes.Buffer
	err = writeMail(&out, header, m)
	return out.Bytes(), err
}

// parentOf returns the mail that a message answers, or nil. A slash command's answer names none, and takes the chat's latest.
func (a *account) parentOf(ctx context.Context, m channel.Whole) (answered *parent, err error) {
	if m.Answers.Extra == nil && m.Prompted {
		id, err := a.channel.LastToken(ctx, m.Chat)
		if err != nil {
			return nil, err
		}
		row, err := a.channel.Service.Store.ChannelMessage(ctx, a.channel.Name, id)
		if err != nil {
			return nil, err
		}
		_ = row.Body.Decode(&m.Answers) // only Take writes it
	}
	_ = json.Unmarshal(m.Answers.Extra, &answered) // it is empty once the conversation is deleted
	return answered, nil
}

// subjectFor takes the start of a message that answers no mail.
func subjectFor(m channel.Whole) string {
	const longest = 70
	first, _, _ := strings.Cut(strings.TrimSpace(m.Text), "\n")
	if first == "" && len(m.Files) > 0 {
		first = m.Files[0].Name
	}
	if letters := []rune(oneLine(strings.Trim(first, "#*` "))); len(letters) > longest {
		return string(letters[:longest]) + "…"
	} else if len(letters) > 0 {
		return string(letters)
	}
	return "A message from your agent"
}

func writeMail(out io.Writer, header mail.Header, m channel.Whole) error {
	if len(m.Files) == 0 {
		return writeText(func(h message.Header) (*message.Writer, error) { return message.CreateWriter(out, h) }, header.Header, m)
	}
	header.SetContentType("multipart/mixed", nil)
	whole, err := message.CreateWriter(out, header.Header)
	if err != nil {
		return err
	}
	err = writeText(whole.CreatePart, message.Header{}, m)
	for _, file := range m.Files {
		// A message or multipart type may not be in base64.
		kind, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(file.Name)), ";")
		if kind == "" || strings.HasPrefix(kind, "message/") || strings.HasPrefix(kind, "multipart/") {
			kind = file.MIME()
		}
		var part mail.AttachmentHeader
		part.SetContentType(kind, nil)
		part.SetFilename(file.Name)
		part.Set("Content-Transfer-Encoding", "base64")
		err = cmp.Or(err, writePart(whole.CreatePart, part.Header, file.Data))
	}
	return cmp.Or(err, whole.Close())
}

// creator begins a mail, or a part of one.
type creator func(message.Header) (*message.Writer, error)

// writeText writes Markdown both as it is and as HTML, and plain text only as it is.
func writeText(create creator, header message.Header, m channel.Whole) error {
	if m.Plain {
		return writePart(create, textHeader(header, "text/plain"), []byte(m.Text))
	}
	header.SetContentType("multipart/alternative", nil)
	both, err := create(header)
	if err != nil {
		return err
	}
	return cmp.Or(
		writePart(both.CreatePart, textHeader(message.Header{}, "text/plain"), []byte(m.Text)),
		writePart(both.CreatePart, textHeader(message.Header{}, "text/html"), []byte(markdown.HTML(m.Text))),
		both.Close())
}

func textHeader(header message.Header, kind string) message.Header {
	header.SetContentType(kind, map[string]string{"charset": "utf-8"})
	header.Set("Content-Transfer-Encoding", "quoted-printable")
	return header
}

func writePart(create creator, header message.Header, data []byte) error {
	part, err := create(header)
	if err != nil {
		return err
	}
	_, err = part.Write(data)
	return cmp.Or(err, part.Close())
}
