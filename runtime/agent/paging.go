package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	maxResult = tools.ModelResultLimit
	// pageSize leaves room for the note on how to go on.
	pageSize = maxResult - 200
)

// readMore is offered once a result of the session has been cut.
var readMore = llm.ToolSpec{
	Name:        "read_more",
	Description: "Read on in a tool result that was cut.",
	Schema:      json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"},"offset":{"type":"integer"}},"required":["id","offset"]}`),
}

func (t *turn) firstPage(ctx context.Context, text string) string {
	if len(text) <= maxResult {
		return text
	}
	page := tools.Clip(text, pageSize)
	id, err := t.agent.sessions.AddLongResult(context.WithoutCancel(ctx), t.outcome.Session, text)
	if err != nil {
		return fmt.Sprintf("%s\n[Cut: %d bytes in all. Ask for less.]", page, len(text))
	}
	t.session.paged = true
	return page + pageFooter(id, len(page), len(text))
}

func pageFooter(id int64, offset, length int) string {
	if offset >= length {
		return ""
	}
	return "\n" + fmt.Sprintf(`[Cut at byte %d of %d. For the rest, call read_more with {"id":%d,"offset":%[1]d}.]`, offset, length, id)
}

func (t *turn) readMore(ctx context.Context, call llm.ToolCall) tools.Result {
	args, err := parseCall[struct {
		ID     int64
		Offset int
	}](call, readMore, "id", "offset")
	var part []byte
	var length int
	offset := max(args.Offset, 0)
	if err == nil {
		part, length, err = t.agent.sessions.ReadLongResult(ctx, t.outcome.Session, args.ID, offset, pageSize+2*utf8.UTFMax)
	}
	switch {
	case err != nil:
		return failure(err.Error())
	case length == 0:
		return failure(fmt.Sprintf("no result of this conversation has the id %d", args.ID))
	case offset >= length:
		return failure(fmt.Sprintf("the result has only %d bytes", length))
	}
	for len(part) > 0 && !utf8.RuneStart(part[0]) {
		part, offset = part[1:], offset+1
	}
	page := tools.Clip(string(part), pageSize)
	return tools.Result{Text: page + pageFooter(args.ID, offset+len(page), length)}
}
