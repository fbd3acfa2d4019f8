package documents

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"mcp-agent/runtime/documents/layout"
)

// content is a document's text, which grows while its worker runs.
type content struct {
	mu    sync.Mutex
	sofar snapshot
	grown chan struct{} // closed at the next change
}

// snapshot is the text at one moment. Later ones only append to its slices, so it can be read without the lock.
type snapshot struct {
	text []byte
	// ends has the offset after each line feed.
	ends  []int32
	pages []page
	// complete is how many of the pages are known to have all their text.
	complete int
	done     bool
	// err is why the text ends early, or is missing.
	err error
}

type page struct {
	layout.Page
	// offset and line are those of its heading. Lines count from 1.
	offset, line int
}

func newContent() *content { return &content{grown: make(chan struct{})} }

func (c *content) change(change func(*snapshot)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.sofar)
	close(c.grown)
	c.grown = make(chan struct{})
}

func (c *content) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.sofar.text)
}

func (c *content) receive(notice string, body []byte) (err error) {
	c.change(func(s *snapshot) {
		switch notice {
		case pageNotice:
			next := page{offset: len(s.text), line: len(s.ends) + 1}
			err = json.Unmarshal(body, &next.Page)
			s.pages = append(s.pages, next)
		case breakNotice:
			s.complete = len(s.pages)
		case textNotice:
			if room := maxText - len(s.text); len(body) > room {
				body, err = body[:bytes.LastIndexByte(body[:room], '\n')+1], errTooLong
			}
			s.append(body)
		}
		if len(s.pages) > maxPages {
			err = fmt.Errorf("it passes the limit of %d pages", maxPages)
		}
	})
	return err
}

func (s *snapshot) append(text []byte) {
	for line := range bytes.Lines(text) {
		if s.text = append(s.text, line...); line[len(line)-1] == '\n' {
			s.ends = append(s.ends, int32(len(s.text)))
		}
	}
}

// finish ends the text. What was read before a failure is kept, and its last line gives the cause.
func (c *content) finish(err error) {
	c.change(func(s *snapshot) {
		s.done, s.err = true, err
		switch {
		case err != nil && len(s.text) > 0:
			s.append(fmt.Appendf(nil, "\n[The rest is missing: %v.]\n", err))
		case err == nil && len(s.text) == 0:
			s.append([]byte("[The document has no text.]\n"))
		}
	})
}

// await returns the first snapshot that is enough, or the last. It fails if the document gave no text at all.
func (c *content) await(ctx context.Context, enough func(snapshot) bool) (snapshot, error) {
	for {
		c.mu.Lock()
		s, grown := c.sofar, c.grown
		c.mu.Unlock()
		switch {
		case s.done && len(s.text) == 0:
			return s, s.err
		case s.done || enough(s):
			return s, nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return s, context.Cause(ctx)
		}
	}
}
