package slack

import (
	"maps"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/markdown"
)

// previewBytes is the length of the text that a notification shows.
const previewBytes = 300

// content returns the arguments that show a text and its buttons. It goes as rich text, in which Slack gives no
// character a meaning, so nothing in it can mention anyone. The history gives the Key back as the block's id.
func content(outgoing channel.Outgoing) object {
	spans := []markdown.Span{{Text: outgoing.Text}}
	if !outgoing.Plain {
		spans = markdown.Spans(outgoing.Text)
	}
	preview := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(agent.Abridge(markdown.Join(spans), previewBytes))
	blocks := []object{{"type": "rich_text", "elements": sections(spans)}}
	if outgoing.Key != "" {
		blocks[0]["block_id"] = outgoing.Key
	}
	if outgoing.Buttons != nil {
		blocks = append(blocks, actions(outgoing.Buttons))
	}
	return object{"text": preview, "blocks": blocks, "parse": "none"}
}

func sectionType(style markdown.Style) string {
	switch {
	case style.Block:
		return "rich_text_preformatted"
	case style.Quote:
		return "rich_text_quote"
	}
	return "rich_text_section"
}

// sections groups the spans. A section begins on a new line by itself, so it needs one line break less on either side.
func sections(spans []markdown.Span) (all []object) {
	for start, end := 0, 0; start < len(spans); start = end {
		kind := sectionType(spans[start].Style)
		for end < len(spans) && sectionType(spans[end].Style) == kind {
			end++
		}
		if start > 0 && !spans[start].Block {
			spans[start].Text = strings.TrimPrefix(spans[start].Text, "\n")
		}
		if end < len(spans) && !spans[end-1].Block {
			spans[end-1].Text = strings.TrimSuffix(spans[end-1].Text, "\n")
		}
		var elements []object
		for _, span := range spans[start:end] {
			if span.Text != "" {
				elements = append(elements, element(span))
			}
		}
		if elements != nil {
			all = append(all, object{"type": kind, "elements": elements})
		}
	}
	return all
}

func element(span markdown.Span) object {
	element := object{"type": "text", "text": span.Text}
	if span.Link != "" {
		element["type"], element["url"] = "link", span.Link
	}
	style := map[string]bool{"bold": span.Bold, "italic": span.Italic, "strike": span.Strike, "code": span.Code}
	if maps.DeleteFunc(style, func(_ string, on bool) bool { return !on }); len(style) > 0 {
		element["style"] = style
	}
	return element
}

func actions(buttons []channel.Button) object {
	var elements []object
	for _, button := range buttons {
		element := object{"type": "button", "text": object{"type": "plain_text", "text": button.Label}, "action_id": button.Action, "value": button.Action}
		if button.Style != "" {
			element["style"] = button.Style
		}
		elements = append(elements, element)
	}
	return object{"type": "actions", "elements": elements}
}
