package filesystem

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode"

	"mcp-agent/runtime/tools"
)

func (s *server) list(ctx context.Context, args pathArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	entries, err := s.files.ReadDir(args.Path.String())
	if err != nil {
		return tools.Result{}, err
	}
	if len(entries) == 0 {
		return tools.Textf("The folder is empty."), nil
	}
	size := tools.PageSize(ctx)
	var lines []string
	for i, entry := range entries {
		line := describe(entry)
		if size -= len(line) + 1; size < 0 {
			lines = append(lines, fmt.Sprintf("[%d more. Find them with search_files and a pattern.]", len(entries)-i))
			break
		}
		lines = append(lines, line)
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, nil
}

func describe(entry fs.DirEntry) string {
	name := oneLine(entry.Name())
	switch {
	case entry.IsDir():
		return name + "/"
	case entry.Type()&fs.ModeSymlink != 0:
		return name + " (link)"
	}
	if info, err := entry.Info(); err == nil {
		return fmt.Sprintf("%s (%d bytes)", name, info.Size())
	}
	return name
}

// oneLine keeps a file's name from posing as further lines of a listing.
func oneLine(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
