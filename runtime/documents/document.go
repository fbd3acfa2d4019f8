package documents

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"unicode/utf8"

	"mcp-agent/runtime/tools"
)

// usualScans is how many scanned pages an excerpt has at most. Each costs a model as much as pages of text.
const usualScans = 4

// Document is a file that is being read, or has been. Its text is lines, in which each page has a heading.
type Document struct {
	reader  *Reader
	file    *io.SectionReader
	content *content
}

// Range chooses a part of a document's text. With only Size, that is the beginning.
type Range struct {
	// Page keeps to one page, sheet, slide or cell, from 1.
	Page int
	// Line is the first, from 1 at the document's beginning. -N is the Nth from the end.
	Line int
	// Offset is how many bytes to skip from there.
	Offset int
	// Lines and Size are the most lines and bytes. Only Lines may be zero, for any number.
	Lines, Size int
	// Scans is the most scanned pages. Zero means four.
	Scans int
}

// Excerpt is the part that a Range chose.
type Excerpt struct {
	// Text ends with a whole line, unless a single line is longer than the Range's Size.
	Text string
	// Images are of the scanned pages whose headings are in Text.
	Images []tools.Image
	// Line and Offset are where Text begins: the Range's Line as counted from 1, and the byte in the whole text.
	Line, Offset int
	// Cut is set if Text holds less than was asked for, because of its size or its images.
	Cut bool
}

// Read waits only for as much of the text as it returns.
func (d *Document) Read(ctx context.Context, wanted Range) (Excerpt, error) {
	s, err := d.content.await(ctx, func(s snapshot) bool {
		found, err := s.locate(wanted)
		return wanted.Page > 0 && wanted.Page <= s.complete || wanted.Line >= 0 && err == nil && found.end < len(s.text)
	})
	if err != nil {
		return Excerpt{}, err
	}
	found, err := s.locate(wanted)
	if err != nil {
		if s.err != nil {
			err = fmt.Errorf("%w that can be read: %w", err, s.err)
		}
		return Excerpt{}, err
	}
	text := s.text[found.start:found.end]
	if last := bytes.LastIndexByte(text, '\n'); found.cut && last >= 0 {
		text = text[:last+1]
	}
	excerpt := Excerpt{Text: string(text), Line: found.line, Offset: found.start, Cut: found.cut}
	if scans := s.scans(found.start, found.start+len(text)); len(scans) > 0 {
		excerpt.Images, err = d.draw(ctx, scans)
	}
	return excerpt, err
}

// span is where a Range lies in the text.
type span struct {
	line, start, end int
	cut              bool
}

func (s snapshot) locate(wanted Range) (span, error) {
	first, end := 1, len(s.text)
	switch {
	case wanted.Page > len(s.pages) && len(s.pages) > 0:
		return span{}, fmt.Errorf("page %d is past the end: the document has %d", wanted.Page, len(s.pages))
	case wanted.Page > 1 && len(s.pages) == 0:
		return span{}, errors.New("use offset, not page: the document has no fixed pages")
	case wanted.Page > 0 && len(s.pages) > 0:
		if first = s.pages[wanted.Page-1].line; wanted.Page < len(s.pages) {
			end = s.pages[wanted.Page].offset
		}
	}
	found, last := span{line: max(wanted.Line, first)}, s.lineAt(end-1)
	if wanted.Line < 0 {
		found.line = max(last+1+wanted.Line, first)
	}
	if found.line > last {
		return span{}, fmt.Errorf("offset %d is past the end, which is line %d", found.line, last)
	}
	if wanted.Offset >= end-s.lineStart(found.line) {
		return span{}, fmt.Errorf("byte %d is outside the text, which has %d", wanted.Offset, end-s.lineStart(found.line))
	}
	found.start = s.characterStart(s.lineStart(found.line) + wanted.Offset)
	if wanted.Lines > 0 && wanted.Lines <= last-found.line {
		end = max(s.lineStart(found.line+wanted.Lines), found.start)
	}
	found.end = s.characterStart(found.start + min(wanted.Size, end-found.start))
	if scans, most := s.scans(found.start, found.end), cmp.Or(wanted.Scans, usualScans); len(scans) > most {
		found.end = s.pages[scans[most]-1].offset
	}
	found.cut = found.end < end
	return found, nil
}

// lineAt returns the number of the line that holds a byte.
func (s snapshot) lineAt(offset int) int {
	return sort.Search(len(s.ends), func(i int) bool { return int(s.ends[i]) > offset }) + 1
}

func (s snapshot) lineStart(line int) int {
	if line == 1 {
		return 0
	}
	return int(s.ends[line-2])
}

func (s snapshot) characterStart(offset int) int {
	for offset > 0 && offset < len(s.text) && !utf8.RuneStart(s.text[offset]) {
		offset--
	}
	return offset
}

// scans returns the numbers of the scanned pages that begin between two offsets.
func (s snapshot) scans(start, end int) (numbers []int) {
	for i := sort.Search(len(s.pages), func(i int) bool { return s.pages[i].offset >= start }); i < len(s.pages) && s.pages[i].offset < end; i++ {
		if s.pages[i].Scanned {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func (d *Document) draw(ctx context.Context, pages []int) (images []tools.Image, err error) {
	data, release, err := d.reader.load(ctx, d.file)
	if err != nil {
		return nil, err
	}
	defer release()
	_, err = d.reader.run(ctx, drawMethod, request{Pages: pages}, data, func(_ string, image []byte) error {
		if images = append(images, tools.Image{MIME: "image/jpeg", Data: image}); len(images) > len(pages) {
			return errors.New("the worker sent more images than were asked for")
		}
		return nil
	})
	return images, err
}

// Whole is all of a document's text.
type Whole struct{ s snapshot }

// Whole waits for the end of the text.
func (d *Document) Whole(ctx context.Context) (Whole, error) {
	s, err := d.content.await(ctx, func(snapshot) bool { return false })
	return Whole{s}, err
}

// Text reads it from the beginning.
func (w Whole) Text() io.Reader { return bytes.NewReader(w.s.text) }

// PageAt returns the name of the page that holds a line, such as "slide 3". A document without pages gives none.
func (w Whole) PageAt(line int) string {
	if after := sort.Search(len(w.s.pages), func(i int) bool { return w.s.pages[i].line > line }); after > 0 {
		return w.s.pages[after-1].Name
	}
	return ""
}

// Missing says why the text is not all that a person would read in the document, or is nil.
func (w Whole) Missing() error {
	if w.s.err == nil && slices.ContainsFunc(w.s.pages, func(p page) bool { return p.Scanned }) {
		return errors.New("it has scanned pages, which read_file shows as images")
	}
	return w.s.err
}
