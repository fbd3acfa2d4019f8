package llm

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"mcp-agent/runtime/llm/provider"
)

const maxReplySize = 32 << 20

var errReplyTooLarge = &failure{class: misbehaved, detail: "the reply passed the limit of 32 MiB"}

// readReply reads the body of a successful response. Its first byte tells a stream from a document, because servers
// mislabel both and some ignore the request's "stream". onFinish is called once a finish reason has come, after which
// only token counts can follow.
func readReply(body io.Reader, b *replyBuilder, onFinish func()) (Reply, error) {
	reader := bufio.NewReader(body)
	first, err := skipLeadingSpace(reader)
	switch {
	case errors.Is(err, io.EOF):
		err = brokenReply("the reply was empty")
	case err != nil:
	case first == '<':
		err = &failure{class: misconfigured, detail: "it sent a web page, not a reply", remedy: remedyAddress}
	case first == '{' || first == '[':
		err = readDocument(reader, b)
	default:
		b.live = true
		err = (&eventStream{reply: b, onFinish: onFinish}).read(reader)
	}
	if err != nil {
		return Reply{}, err
	}
	return b.finish()
}

// skipLeadingSpace returns the first character, unread. Some providers send blank lines while a model works.
func skipLeadingSpace(reader *bufio.Reader) (rune, error) {
	for {
		r, _, err := reader.ReadRune()
		if err != nil {
			return 0, err
		}
		if r > ' ' && r != '\uFEFF' {
			return r, reader.UnreadRune()
		}
	}
}

func readDocument(body io.Reader, b *replyBuilder) error {
	data, err := io.ReadAll(io.LimitReader(body, maxReplySize+1))
	if err != nil {
		return err
	}
	if len(data) > maxReplySize {
		return errReplyTooLarge
	}
	if err = b.add(data); err == nil && !b.draft.Begun && !b.stopped() {
		return replyFailure(data)
	}
	return err
}

// eventStream reads server-sent events.
type eventStream struct {
	reply    *replyBuilder
	onFinish func()

	partial  []byte // the lines so far of an event that has several
	foreign  []byte // the first line that is no part of the protocol
	isError  bool   // the event's name is "error"
	sawEvent bool
	done     bool
}

func (s *eventStream) read(body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplySize)
	for !s.done && lines.Scan() {
		if err := s.line(bytes.TrimSpace(lines.Bytes())); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return errReplyTooLarge
	case s.done || s.reply.stopped():
		return nil
	case err != nil:
		return err
	case !s.sawEvent && s.foreign != nil:
		return replyFailure(s.foreign)
	}
	if err := s.endEvent(); err != nil && !errors.Is(err, provider.ErrNotJSON) || s.reply.stopped() {
		return err
	}
	return brokenReply("the connection closed before the reply was complete")
}

func (s *eventStream) line(line []byte) error {
	if len(line) == 0 {
		return s.endEvent()
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch string(field) {
	case "data":
		return s.data(value)
	case "event":
		s.isError = string(value) == "error"
	case "error": // llama.cpp
		return replyFailure(value)
	case "", "id", "retry":
	default:
		if provider.IsObject(string(line)) { // an error that follows the events, bare
			return s.add(line)
		}
		if s.foreign == nil {
			s.foreign = bytes.Clone(line)
		}
	}
	return nil
}

// data takes a line as a whole event if it can, since not every server puts a blank line after each.
func (s *eventStream) data(value []byte) error {
	s.sawEvent = true
	switch {
	case s.isError:
		return replyFailure(value)
	case string(value) == "[DONE]":
		s.done = true
		return s.endEvent()
	case len(s.partial) > maxReplySize:
		return errReplyTooLarge
	case len(s.partial) == 0 && !bytes.HasPrefix(value, []byte("{")) && !bytes.HasPrefix(value, []byte("[")): // a ping
		return nil
	case len(s.partial) == 0:
		if err := s.add(value); !errors.Is(err, provider.ErrNotJSON) {
			return err
		}
	}
	s.partial = append(append(s.partial, value...), '\n')
	return nil
}

func (s *eventStream) endEvent() error {
	data := s.partial
	s.partial, s.isError = nil, false
	if len(data) == 0 {
		return nil
	}
	return s.add(data)
}

func (s *eventStream) add(data []byte) error {
	err := s.reply.add(data)
	s.done = s.done || s.reply.draft.Complete
	if s.reply.stopped() {
		s.onFinish()
	}
	return err
}
