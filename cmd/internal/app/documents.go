package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

func newDocumentReader(cfg *config.Config) *documents.Reader {
	return documents.NewReader(documents.Options{CacheDir: filepath.Join(cfg.StateDir, "cache", "pdfium")})
}

// withAttachments returns run for turns whose Files are still to be read. The documents among them share the room
// of one tool result, so a long one costs no more than reading it would.
func withAttachments(reader *documents.Reader, run func(context.Context, agent.Turn) (agent.Outcome, error)) func(context.Context, agent.Turn) (agent.Outcome, error) {
	return func(ctx context.Context, turn agent.Turn) (agent.Outcome, error) {
		for _, path := range turn.Files {
			if err := attachFile(ctx, reader, &turn, path, tools.ModelResultLimit/len(turn.Files)); err != nil {
				turn.Text += fmt.Sprintf("\n\n[%s cannot be read: %v.]", path, err)
			}
		}
		return run(ctx, turn)
	}
}

func attachFile(ctx context.Context, reader *documents.Reader, turn *agent.Turn, path string, size int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, documents.HeadSize)
	length, _ := io.ReadFull(file, head) // a short file is an error here
	kind := documents.Detect(path, head[:length])
	if kind == "" {
		return nil
	}
	_, err = AttachDocument(ctx, reader, turn, Document{Path: path, Kind: kind, Content: io.NewSectionReader(file, 0, info.Size())}, documents.Range{Size: size})
	return err
}

// Document is one that comes with a message.
type Document struct {
	// Path is where the model could read on.
	Path    string
	Kind    documents.Kind
	Content *io.SectionReader
}

// AttachDocument adds a document's beginning to a turn, with its scanned pages as images, and reports whether there
// is more.
func AttachDocument(ctx context.Context, reader *documents.Reader, turn *agent.Turn, attached Document, most documents.Range) (cut bool, err error) {
	document, err := reader.Open(ctx, attached.Kind, attached.Content)
	if err != nil {
		return false, err
	}
	excerpt, err := document.Read(ctx, most)
	if err != nil {
		return false, err
	}
	turn.Text += "\n\n" + attached.Path + ":\n" + agent.AsData("document", strings.TrimSpace(excerpt.Text))
	if excerpt.Cut {
		turn.Text += fmt.Sprintf("\n[There is more. Read on with read_file and offset=%d.]", strings.Count(excerpt.Text, "\n")+1)
	}
	for _, image := range excerpt.Images {
		turn.Images = append(turn.Images, llm.Image(image))
	}
	return excerpt.Cut, nil
}
