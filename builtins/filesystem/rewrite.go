package filesystem

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"mcp-agent/runtime/documents"
)

// rewrite is what write_file does to a file.
type rewrite struct {
	before, after string
	// shown is false if before is not known, as for a binary file.
	shown bool
	data  []byte
}

// planWrite gives new content the mark, the encoding and the line ends of the file that it replaces. An encoding that
// is named takes the place of the file's own.
func (s *server) planWrite(args writeArgs) (rewrite, error) {
	named, err := charsetNamed(args.Encoding)
	if err != nil {
		return rewrite{}, err
	}
	plan, saved := rewrite{after: args.Content}, named.forNewFile()
	old, whole, err := s.readStart(args.Path.String())
	if err != nil { // it is new, or may be replaced unread; writing reports any other cause
		plan.shown = errors.Is(err, fs.ErrNotExist)
		plan.data, err = saved.encode(plan.after)
		return plan, err
	}
	if kind := documents.Detect(args.Path.String(), old); kind != "" {
		return rewrite{}, errDocument(kind)
	}
	found := named.orMarked(old)
	if whole {
		plan.before, err = found.decode(old)
	} else {
		plan.before, err = found.decode(old[:bytes.LastIndexByte(old, '\n')+1])
	}
	plan.shown = whole && err == nil
	switch {
	case args.Operation == appending: // a script's, which adds its bytes whatever the file holds
		plan.after, plan.data = plan.before+args.Content, []byte(args.Content)
		return plan, nil
	case err != nil && !errors.Is(err, errBinary) && found.name == "":
		return rewrite{}, fmt.Errorf(`%w to keep it, or "utf-8" to change it`, err)
	case len(old) > 0 && (named.name == "" || named.name == found.name):
		saved = found
	}
	if saved.mark != "" {
		plan.after = strings.TrimPrefix(plan.after, "\ufeff")
	}
	if err != nil && !errors.Is(err, errBinary) {
		plan.before = string(old) // its line ends are ASCII
	}
	if !strings.Contains(plan.after, "\r") {
		plan.after = strings.ReplaceAll(plan.after, "\n", usualLineEnd(plan.before))
	}
	plan.data, err = saved.encode(plan.after)
	return plan, err
}

// readStart returns as much of a file as may be held, and whether that is all of it.
func (s *server) readStart(name string) (data []byte, whole bool, err error) {
	file, info, err := s.files.Open(name)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	data, err = io.ReadAll(io.LimitReader(file, maxFile))
	return data, info.Size() <= maxFile, err
}

func errDocument(kind documents.Kind) error {
	if kind == documents.Notebook {
		return errors.New("it is a notebook, which text would destroy; change its JSON with edit_file, or write to another name")
	}
	return fmt.Errorf("text would destroy this %s; write to another name, such as one that ends in .md", kind)
}

// usualLineEnd returns the one that most of a text's lines have.
func usualLineEnd(text string) string {
	both := strings.Count(text, "\r\n")
	feeds, returns := strings.Count(text, "\n")-both, strings.Count(text, "\r")-both
	switch {
	case both > feeds:
		return "\r\n"
	case returns > 0 && both+feeds == 0:
		return "\r"
	}
	return "\n"
}
