package email

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

const (
	// longestText is how much of a mail's text or HTML is read.
	longestText = 1 << 20
	deepestPart = 10
)

// useCharsets has go-message read charsets as browsers do. One that is not known is read as UTF-8.
var useCharsets = sync.OnceFunc(func() {
	message.CharsetReader = func(name string, input io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return input, nil //nolint:nilerr // what is readable is kept
		}
		if encoding == simplifiedchinese.GBK { // mail that says so often has the larger set's characters
			encoding = simplifiedchinese.GB18030
		}
		return encoding.NewDecoder().Reader(input), nil
	}
})

// body is what a mail's parts hold.
type body struct {
	// readHTML turns HTML into Markdown.
	readHTML func(string) (string, error)

	texts []string
	// textBytes counts what has been read for them.
	textBytes int
	files     []channel.File
	// damaged is set if something was left out.
	damaged bool
}

func (b *body) text() string { return strings.TrimSpace(strings.Join(b.texts, "\n\n")) }

func readBody(header message.Header, content []byte, readHTML func(string) (string, error)) *body {
	b := &body{readHTML: readHTML}
	b.readPart(header, bytes.NewReader(content), 0)
	return b
}

func (b *body) readPart(header message.Header, content io.Reader, depth int) {
	kind, params, _ := header.ContentType() // which gives a malformed type as it stands
	if kind, _, _ = strings.Cut(strings.ToLower(kind), ";"); strings.HasPrefix(kind, "multipart/") {
		b.readParts(textproto.NewMultipartReader(content, params["boundary"]), kind == "multipart/alternative", depth+1)
		return
	}
	disposition, _, _ := header.ContentDisposition()
	name, _ := (&mail.AttachmentHeader{Header: header}).Filename()
	switch {
	case slices.Contains([]string{"application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature"}, kind):
	case name == "" && disposition != "attachment" && (kind == "text/plain" || kind == "text/html"):
		b.readText(header, content, kind, params)
	default:
		header = header.Copy()
		header.Del("Content-Type") // so that a text file keeps its bytes, whatever its charset
		if data, whole := decode(header, content, largestMail); whole {
			b.files = append(b.files, channel.File{Name: fileName(name, kind), Data: data})
		} else {
			b.damaged = true
		}
	}
}

// readParts reads all the parts. Of alternatives it keeps the first text, which is the plainest.
func (b *body) readParts(parts *textproto.MultipartReader, alternatives bool, depth int) {
	const mostParts = 1000
	before := len(b.texts)
	for count := 0; depth <= deepestPart && count < mostParts; count++ {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) && count > 0 {
			return
		} else if err != nil {
			break
		}
		header, kept := message.Header{Header: part.Header}, len(b.texts)
		if kind, _, _ := header.ContentType(); alternatives && kept > before && strings.HasPrefix(kind, "text/") {
			continue
		}
		if b.readPart(header, part, depth); alternatives && kept > before { // it was read for its pictures
			b.texts = b.texts[:kept]
		}
	}
	b.damaged = true
}

func (b *body) readText(header message.Header, content io.Reader, kind string, params map[string]string) {
	if b.textBytes >= longestText {
		b.damaged = true
		return
	}
	data, whole := decode(header, content, longestText-b.textBytes)
	b.textBytes += len(data)
	text := strings.NewReplacer("\r\n", "\n", "\ufeff", "", "\x00", "").Replace(strings.ToValidUTF8(string(data), "\ufffd"))
	var err error
	if kind == "text/html" {
		text, err = b.readHTML(text)
		b.textBytes += max(len(text)-len(data), 0)
		text, whole = tools.Clip(text, longestText), whole && len(text) <= longestText
	} else if strings.EqualFold(params["format"], "flowed") {
		text = unflow(text, strings.EqualFold(params["delsp"], "yes"))
	}
	if b.damaged = b.damaged || !whole || err != nil; strings.TrimSpace(text) != "" {
		b.texts = append(b.texts, text)
	}
}

// decode undoes a part's transfer encoding and charset. It returns what it could read, up to limit.
func decode(header message.Header, content io.Reader, limit int) (data []byte, whole bool) {
	entity, unknown := message.New(header, content)
	data, err := io.ReadAll(io.LimitReader(entity.Body, int64(limit)+1))
	return data, unknown == nil && err == nil && len(data) <= limit
}

var flowedLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(>*) ?(.*)`) })

// unflow joins the lines that the sender's program has wrapped. See RFC 3676.
func unflow(text string, dropSpace bool) string {
	var out strings.Builder
	open, depth := false, ""
	for line := range strings.SplitSeq(text, "\n") {
		match := flowedLine().FindStringSubmatch(line)
		if !open || match[1] != depth {
			if out.WriteString("\n" + match[1]); match[1] != "" {
				out.WriteString(" ")
			}
		}
		depth, line = match[1], match[2]
		if open = strings.HasSuffix(line, " ") && line != "-- "; open && dropSpace {
			line = line[:len(line)-1]
		}
		out.WriteString(line)
	}
	return out.String()[1:]
}

func fileName(name, kind string) string {
	switch {
	case name != "":
		return strings.ToValidUTF8(name, "_")
	case kind == "message/rfc822":
		return "mail.eml"
	case strings.HasPrefix(kind, "image/"): // which gets its ending from its content
		return "image"
	}
	if endings, _ := mime.ExtensionsByType(kind); len(endings) > 0 {
		return "file" + endings[0]
	}
	return "file"
}
