package web

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/markdown"
)

// item is one thing in a conversation.
type item struct {
	// Key is the same for a person's message as it was sent and as it joined the history, so a page shows it once.
	Key string `json:"key"`
	// Kind is user, event, assistant, result, or an outbox message's.
	Kind string     `json:"kind"`
	Time store.Time `json:"time"`
	Turn string     `json:"turn,omitempty"`
	// UI is set for what is not in the history.
	UI     bool  `json:"ui,omitempty"`
	Event  int64 `json:"event,omitempty"`
	Failed bool  `json:"failed,omitempty"`
	// Silent is set for an answer that is only the token by which the model keeps quiet.
	Silent bool `json:"silent,omitempty"`

	Text      string   `json:"text,omitempty"`
	Content   []any    `json:"content,omitempty"`
	Reasoning string   `json:"reasoning,omitempty"`
	Images    []string `json:"images,omitempty"`
	Files     []file   `json:"files,omitempty"`
	Calls     []call   `json:"calls,omitempty"`
	// Call is the id of the call that a result belongs to.
	Call string `json:"call,omitempty"`
	// Denied is set if the owner said no to that call, and Late if its turn went on without their answer.
	Denied bool      `json:"denied,omitempty"`
	Late   *lateCall `json:"late,omitempty"`
	// Question is a handler's.
	Question *store.QuestionState `json:"question,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Server   string `json:"server"`
	Name     string `json:"name"`
	Args     string `json:"args"`
	ReadOnly bool   `json:"read_only"`
}

func (s *Server) items(ctx context.Context, lines []store.Line) []item {
	items := make([]item, len(lines))
	for i, line := range lines {
		if line.Body == "" {
			items[i] = s.uiItem(line)
		} else {
			items[i] = s.historyItem(ctx, line)
		}
		items[i].Time, items[i].Turn, items[i].Event = line.Time, line.Turn, line.Cause.ID
	}
	return items
}

func (s *Server) uiItem(line store.Line) item {
	if line.Delivered.Kind == "" {
		said := eventItem(line.Cause)
		said.UI = true
		return said
	}
	text := s.redact(line.Delivered.Text)
	shown := item{Key: fmt.Sprint("ui-", line.ID), Kind: line.Delivered.Kind, UI: true, Failed: line.Cause.ID != 0, Text: text, Question: line.Question}
	if line.Question == nil {
		shown.Content = markdown.Elements(text)
	}
	return shown
}

// eventItem shows what began a turn, and not the words that the model was given about it.
func eventItem(event store.Event) item {
	shown := item{Key: fmt.Sprint("event-", event.ID), Kind: "event", Text: event.Type}
	var said events.Message
	if event.Data == "" || event.Data.Decode(&said) != nil {
		return shown
	}
	shown.Kind, shown.Text = llm.RoleUser, said.Text
	if word, isCommand := strings.CutPrefix(event.Type, "command."); isCommand {
		shown.Text = strings.TrimSpace("/" + word + " " + said.Text)
	}
	for _, attached := range said.Attachments {
		shown.Files = append(shown.Files, file{ID: filepath.Base(attached.Path), Name: attached.Name, Image: isImage(attached.MIME)})
	}
	return shown
}

func (s *Server) historyItem(ctx context.Context, line store.Line) item {
	if line.Cause.ID != 0 {
		return eventItem(line.Cause)
	}
	var message agent.Message
	if err := line.Body.Decode(&message); err != nil {
		message.Message = llm.Message{Role: llm.RoleAssistant, Content: "This message is damaged in the store: " + err.Error()}
	}
	shown := item{Key: fmt.Sprint("message-", line.ID), Kind: message.Role, Text: s.redact(message.Content), Reasoning: message.Reasoning}
	for i := range message.Images {
		shown.Images = append(shown.Images, fmt.Sprintf("api/images/%d/%d", line.ID, i))
	}
	switch message.Role {
	case llm.RoleTool:
		shown.Kind, shown.Call = "result", message.ToolCallID
		if shown.Failed = message.Failed; shown.Failed {
			shown.Text = strings.TrimPrefix(shown.Text, agent.ErrorPrefix)
		}
		if shown.Denied = message.Denied; message.Pending != 0 {
			late, _ := s.lateCall(ctx, message.Pending) // its status is then unknown
			shown.Late = &late
		}
	case llm.RoleAssistant:
		if rest, silent := agent.CutNoReply(shown.Text); silent {
			shown.Text, shown.Silent = rest, rest == ""
		}
		shown.Content = markdown.Elements(shown.Text)
		if message.Cut != "" { // on its own, since the text may end inside a code block
			shown.Content = append(shown.Content, markdown.Elements("*"+message.Cut.Mark().In(i18n.From(ctx))+"*")...)
		}
		for _, made := range message.ToolCalls {
			shown.Calls = append(shown.Calls, describeCall(s.service.Hub.Catalog(), made))
		}
	}
	return shown
}

// describeCall finds the tool behind the name that the model used. If it has gone, that name is all there is.
func describeCall(catalog *tools.Catalog, made llm.ToolCall) call {
	for _, tool := range catalog.Tools {
		if llm.ToolName(tool.Server, tool.Name) == made.Name {
			return call{ID: made.ID, Server: tool.Server, Name: tool.Name, Args: made.Arguments, ReadOnly: tool.ReadOnly}
		}
	}
	server, name, found := strings.Cut(made.Name, "__")
	if !found {
		server, name = "", made.Name
	}
	return call{ID: made.ID, Server: server, Name: name, Args: made.Arguments}
}
