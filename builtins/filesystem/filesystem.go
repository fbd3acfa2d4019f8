// Package filesystem is the built-in server that reads, searches and edits the files under its roots.
package filesystem

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// maxFile limits what is held whole: an image, or a file to edit.
const maxFile = 32 << 20

type server struct {
	files     *guard.Files
	documents *documents.Reader
	changing  *sync.Mutex // two edits of one file must not lose either
}

// forCall returns the server for a call that the gate has let through. The Reviews have it ask about guarded paths and
// secrets, and only a call that did ask reaches those, even if a link has been swapped since.
func (s *server) forCall(ctx context.Context) *server {
	if tools.OwnerApproved(ctx) {
		return &server{s.files.Approved(), s.documents, s.changing}
	}
	return s
}

// New returns the server for `filesystem [--read-only] [ROOT…]`.
func New(args []string, protected guard.Protected, reader *documents.Reader) (tools.Server, error) {
	roots, err := parseRoots(args)
	if err != nil {
		return tools.Server{}, err
	}
	s := &server{guard.NewFiles(roots, protected), reader, new(sync.Mutex)}
	for _, root := range s.files.Missing() {
		slog.Warn("a folder of the filesystem server does not exist", "folder", root)
	}
	list := s.readingTools()
	if len(roots.Write) > 0 {
		list = append(list, s.changingTools()...)
	}
	prompt := fmt.Sprintf("Files under %s. Relative paths start at %s.", strings.Join(s.files.Roots(), ", "), s.files.Abs("."))
	return tools.Server{Tools: list, Prompt: func(context.Context) string { return prompt }}, nil
}

// Open returns the files that a server with these arguments reaches, for a script that acts as that server.
func Open(args []string, protected guard.Protected) (*guard.Files, error) {
	roots, err := parseRoots(args)
	if err != nil {
		return nil, err
	}
	return guard.NewFiles(roots, protected), nil
}

func parseRoots(args []string) (guard.Roots, error) {
	var readOnly bool
	roots, err := flags.Parse("filesystem [--read-only] [ROOT…]", args, func(set *pflag.FlagSet) {
		set.BoolVar(&readOnly, "read-only", false, "")
	})
	if err != nil {
		return guard.Roots{}, err
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	if readOnly {
		return guard.Roots{Read: roots}, nil
	}
	return guard.Roots{Write: roots}, nil
}

func (s *server) readingTools() []tools.Tool {
	readOnly, encoding := mcp.WithReadOnlyHintAnnotation(true), mcp.WithString("encoding")
	list := []tools.Tool{
		tools.Define(mcp.NewTool("read_file", readOnly, required("path"),
			mcp.WithDescription("Read text, an image, PDF, docx, xlsx or pptx. offset is the first line (from 1; -N for the last N), limit a number of lines."),
			mcp.WithInteger("offset"), mcp.WithInteger("limit"), mcp.WithInteger("page"), encoding), tools.Harmless, explaining(s, s.read)),
		tools.Define(mcp.NewTool("list_directory", readOnly, mcp.WithString("path"),
			mcp.WithDescription("List a folder.")), tools.Harmless, explaining(s, s.list)),
		tools.Define(mcp.NewTool("search_files", readOnly, mcp.WithString("path"),
			mcp.WithDescription("Find files by glob (pattern), and lines by literal text (any case if it is lower case)."),
			mcp.WithString("pattern"), mcp.WithString("text"), encoding), tools.Harmless, explaining(s, s.search)),
	}
	list[0].Review, list[1].Review, list[2].Review = s.reviewRead, s.reviewList, s.reviewSearch
	return list
}

func (s *server) changingTools() []tools.Tool {
	write := tools.Define(mcp.NewTool("write_file", required("path"), required("content"), mcp.WithString("encoding"),
		mcp.WithDescription("Create or replace a file.")), tools.Edits, s.write)
	edit := tools.Define(mcp.NewTool("edit_file", required("path"), required("old"), required("new"), mcp.WithString("encoding"),
		mcp.WithDescription("Replace old, which must occur exactly once, with new.")), tools.Edits, s.edit)
	move := tools.Define(mcp.NewTool("move_file", required("from"), required("to"),
		mcp.WithDescription("Move or rename; never overwrites.")), tools.Edits, explaining(s, s.move))
	remove := tools.Define(mcp.NewTool("delete_file", required("path"),
		mcp.WithDescription("Delete a file or an empty folder.")), tools.Dangerous, explaining(s, s.remove))
	write.Review, edit.Review, move.Review, remove.Review = s.reviewWrite, s.reviewEdit, s.reviewMove, s.reviewRemove
	return []tools.Tool{write, edit, move, remove}
}

func required(name string) mcp.ToolOption { return mcp.WithString(name, mcp.Required()) }

// userPath is a path argument, in which ~ is the home folder.
type userPath string

func (p userPath) String() string { return config.ExpandHome(string(p)) }

type pathArgs struct{ Path userPath }

var errBinary = errors.New(`this is a binary file, not text, a document, or a PNG, JPEG, GIF or WebP image; if it is UTF-16, give the encoding "utf-16le"`)
