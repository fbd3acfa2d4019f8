package telegram

import (
	"slices"
	"unicode/utf16"

	"mcp-agent/terminals/markdown"
)

const textLimit = 4096

// TextLimit is Telegram's.
func (*Bot) TextLimit() int { return textLimit }

func units(text string) (count int) {
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}

// format returns a text and its styles apart, so that there is no markup for any character to break.
// What would grow past the limit, as a table can, is left as it was written.
func format(source string, plain bool) (text string, entities []entity) {
	spans := []markdown.Span{{Text: source}}
	if !plain {
		if rendered := markdown.Spans(source); units(markdown.Join(rendered)) <= textLimit {
			spans = rendered
		}
	}
	entities = []entity{}
	offset := 0
	for _, span := range mentionsAsCode(spans) {
		length := units(span.Text)
		for _, kind := range entityTypes(span.Style) {
			joined := slices.IndexFunc(entities, func(e entity) bool { return kind == "blockquote" && e.Type == kind && e.Offset+e.Length == offset })
			switch added := (entity{Type: kind, Offset: offset, Length: length, Language: span.Language}); {
			case joined >= 0:
				entities[joined].Length += length
			case kind == "text_link":
				added.URL = span.Link
				fallthrough
			default:
				entities = append(entities, added)
			}
		}
		offset += length
	}
	return markdown.Join(spans), entities
}

func entityTypes(style markdown.Style) (types []string) {
	add := func(kind string, has bool) {
		if has {
			types = append(types, kind)
		}
	}
	add("blockquote", style.Quote)
	add("pre", style.Block)
	if style.Code && style.Link == "" { // which can have no other style
		return append(types, "code")
	}
	add("text_link", style.Link != "")
	add("bold", style.Bold)
	add("italic", style.Italic)
	add("strikethrough", style.Strike)
	return types
}

// mentionsAsCode keeps Telegram from notifying each @name that it finds outside code. It follows a name from span to
// span, as Telegram does. An address such as https://example.com/@name is left whole, since it holds no mention.
func mentionsAsCode(spans []markdown.Span) (split []markdown.Span) {
	inName, last := false, ' '
	for _, span := range spans {
		start := 0
		cut := func(end int) {
			piece := markdown.Span{Text: span.Text[start:end], Style: span.Style}
			if inName && !span.Block && span.Text != span.Link {
				piece.Style = markdown.Style{Code: true, Quote: span.Quote}
			}
			if start = end; piece.Text != "" {
				split = append(split, piece)
			}
		}
		for i, r := range span.Text {
			if now := r == '@' && !isNameCharacter(last) || inName && isNameCharacter(r); now != inName && !span.Block && span.Text != span.Link {
				cut(i)
				inName = now
			}
			last = r
		}
		cut(len(span.Text))
	}
	return split
}
