package feishu

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// blocksAtOnce stays well under what one insertion takes.
const blocksAtOnce = 500

type documentArgs struct {
	Document, Title, Markdown, Folder string
	Offset                            int
}

func (a *App) documentTools() []tools.Tool {
	return []tools.Tool{
		tools.Define(reading("read_document", "Read a Feishu document's text, by its id or link (wiki links too).",
			required("document"), mcp.WithInteger("offset")), tools.Harmless, a.readDocument),
		tools.Define(changing("create_document", "Create a Feishu document from Markdown, and share it with the owner.",
			required("title"), mcp.WithString("markdown"), mcp.WithString("folder")), tools.Edits, a.createDocument),
		tools.Define(changing("append_document", "Add Markdown to the end of a Feishu document.",
			required("document"), required("markdown")), tools.Edits, a.appendDocument),
	}
}

func (a *App) readDocument(ctx context.Context, args documentArgs) (tools.Result, error) {
	id, err := a.resolve(ctx, "docx", args.Document)
	if err != nil {
		return tools.Result{}, err
	}
	var document struct{ Content string }
	if err := a.patiently(ctx, channel.Get("/docx/v1/documents/"+id+"/raw_content"), &document); err != nil {
		return tools.Result{}, err
	}
	if args.Offset < 0 || args.Offset > len(document.Content) {
		return tools.Result{}, fmt.Errorf("offset %d is outside the document, which has %d bytes", args.Offset, len(document.Content))
	}
	start := len(tools.Clip(document.Content, args.Offset))
	page := tools.Clip(document.Content[start:], tools.PageSize(ctx))
	if end := start + len(page); end < len(document.Content) {
		page += fmt.Sprintf("\n[Cut at byte %d of %d. Read on with offset=%[1]d.]", end, len(document.Content))
	}
	return tools.Result{Text: page}, nil
}

func (a *App) createDocument(ctx context.Context, args documentArgs) (tools.Result, error) {
	owner, err := a.channel.StoredOwner(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	var created struct {
		Document struct {
			ID string `json:"document_id"`
		}
	}
	if err := a.patiently(ctx, channel.Post("/docx/v1/documents", object{"title": args.Title, "folder_token": args.Folder}), &created); err != nil {
		return tools.Result{}, err
	}
	id := created.Document.ID
	result := object{"document": id, "url": a.link("docx", id), "shared": owner != ""}
	if owner != "" { // it belongs to the app, and nobody else could open it
		member := object{"member_type": "openid", "member_id": owner, "perm": "full_access"}
		if err = a.patiently(ctx, channel.Post("/drive/v1/permissions/"+id+"/members?type=docx", member), nil); err != nil {
			err = fmt.Errorf("it is not shared with the owner: %w", err)
		}
	}
	if strings.TrimSpace(args.Markdown) != "" {
		err = errors.Join(err, a.appendMarkdown(ctx, id, args.Markdown))
	}
	if err != nil {
		return tools.Result{}, fmt.Errorf("the document %s was created, so do not create it again; but %w", id, err)
	}
	return structured(result), nil
}

// link is on the platform's bare domain, which forwards to the tenant's.
func (a *App) link(kind, id string) string {
	return strings.Replace(a.base, "://open.", "://", 1) + "/" + kind + "/" + id
}

func (a *App) appendDocument(ctx context.Context, args documentArgs) (tools.Result, error) {
	id, err := a.resolve(ctx, "docx", args.Document)
	if err == nil {
		err = a.appendMarkdown(ctx, id, args.Markdown)
	}
	return tools.Textf("Appended to %s.", id), err
}

func (a *App) appendMarkdown(ctx context.Context, id, markdown string) error {
	var converted struct {
		Top    []string `json:"first_level_block_ids"`
		Blocks []object
	}
	if err := a.patiently(ctx, channel.Post("/docx/v1/documents/blocks/convert", object{"content_type": "markdown", "content": markdown}), &converted); err != nil {
		return fmt.Errorf("no text was added: %w", err)
	}
	blocks := map[any]object{}
	for _, block := range converted.Blocks {
		table, _ := block["table"].(object)
		property, _ := table["property"].(object)
		delete(property, "merge_info") // the converter writes it, and an insertion refuses it
		blocks[block["block_id"]] = block
	}
	for done := 0; done < len(converted.Top); {
		var batch []object
		end := done
		for ; end < len(converted.Top) && len(batch) < blocksAtOnce; end++ {
			batch = withDescendants(batch, blocks, converted.Top[end])
		}
		body := object{"children_id": converted.Top[done:end], "descendants": batch, "index": -1}
		if err := a.patiently(ctx, channel.Post("/docx/v1/documents/"+id+"/blocks/"+id+"/descendant", body), nil); err != nil {
			return fmt.Errorf("only %d of %d paragraphs were added: %w", done, len(converted.Top), err)
		}
		done = end
	}
	return nil
}

// withDescendants moves a block, and all under it, from blocks to the batch.
func withDescendants(batch []object, blocks map[any]object, id any) []object {
	block, found := blocks[id]
	if !found {
		return batch
	}
	delete(blocks, id)
	batch = append(batch, block)
	children, _ := block["children"].([]any)
	for _, child := range children {
		batch = withDescendants(batch, blocks, child)
	}
	return batch
}
