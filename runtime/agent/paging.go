package agent

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	maxResult = tools.ModelResultLimit
	// pageSize leaves room for the note on how to go on.
	pageSize = maxResult - 200
	cutMark  = "\n[Cut at byte "
)

// readMore is offered once a result of the session has been cut.
var readMore = llm.ToolSpec{
	Name:        "read_more",
	Description: "Read on in a tool result that was cut.",
	Schema:      json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"},"offset":{"type":"integer"}},"required":["id","offset"]}`),
}

func (t *turn) firstPage(text string) string {
	if len(text) <= maxResult {
		return text
	}
	var id int64
	page := tools.Clip(text, pageSize)
	if err := t.agent.store.Write(func(tx *store.Tx) { id = tx.AddLongResult(*t.session.id, text) }); err != nil {
		return fmt.Sprintf("%s\n[Cut: %d bytes in all. Ask for less.]", page, len(text))
	}
	t.session.paged = true
	return page + goOn(id, len(page), len(text))
}

func goOn(id int64, offset, length int) string {
	if offset >= length {
		return ""
	}
	return fmt.Sprintf(`%s%d of %d. For the rest, call read_more with {"id":%d,"offset":%[2]d}.]`, cutMark, offset, length, id)
}

func isCut(message llm.Message) bool {
	return message.Role == llm.RoleTool && len(message.Content) > pageSize && strings.Contains(message.Content[pageSize-utf8.UTFMax:], cutMark)
}

func (t *turn) readMore(call llm.ToolCall) tools.Result {
	args, err := parseCall[struct {
		ID     int64
		Offset int
	}](call, readMore, "id", "offset")
	var part []byte
	var length int
	offset := max(args.Offset, 0)
	if err == nil {
		err = t.agent.store.Write(func(tx *store.Tx) {
			part, length = tx.LongResultPart(*t.session.id, args.ID, offset, pageSize+2*utf8.UTFMax)
		})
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
	return tools.Result{Text: page + goOn(args.ID, offset+len(page), length)}
}
