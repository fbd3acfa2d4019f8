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
	// footerRoom is left on a page for the line on how to go on.
	footerRoom    = 200
	pageSize      = maxResult - footerRoom
	shortPageSize = 1 << 10
)

// readMore is offered once a result of the session has been cut or cleared.
var readMore = llm.ToolSpec{
	Name:        "read_more",
	Description: "Read a result or message that was cut or cleared.",
	Schema:      json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"},"offset":{"type":"integer"}},"required":["id","offset"]}`),
}

// firstPageOfResult cuts a long result. Once a round's results are as large as a whole history may be, each further
// one gets only a short page.
func (t *turn) firstPageOfResult(ctx context.Context, text string) string {
	size := pageSize
	if t.roundBytes > max(t.settings.AutoCompactThreshold, 4*maxResult) {
		size = shortPageSize
	}
	if len(text) > size+footerRoom {
		page, footer, err := t.firstPage(ctx, text, size)
		if err != nil {
			footer = fmt.Sprintf("\n[Cut: %d bytes in all. Ask for less.]", len(text))
		}
		text = page + footer
	}
	t.roundBytes += len(text)
	return text
}

// firstPageOfMessage cuts an event as it would a result. A policy's own prompt is cut only if it alone is more than a
// history may hold, and a person's message never.
func (t *turn) firstPageOfMessage(ctx context.Context) (string, error) {
	limit := maxResult
	if !t.Standard {
		limit = max(limit, t.settings.AutoCompactThreshold)
	}
	if !t.Caller.Unattended || len(t.Text) <= limit {
		return t.Text, nil
	}
	page, footer, err := t.firstPage(ctx, t.Text, limit-footerRoom)
	return closeData(page) + footer, err
}

// firstPage keeps a text for read_more, and returns its first size bytes and the line that tells how to go on.
func (t *turn) firstPage(ctx context.Context, text string, size int) (page, footer string, err error) {
	page = tools.Clip(text, size)
	id, err := t.agent.sessions.AddLongResult(ctx, t.outcome.Session, text)
	if err != nil {
		return page, "", err
	}
	t.session.paged = true
	return page, pageFooter(id, len(page), len(text)), nil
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
