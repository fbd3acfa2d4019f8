package mcpclient

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-agent/runtime/tools"
)

// block is a content block of any type, or a resource's contents.
type block struct {
	Type     string  `json:"type"`
	Text     *string `json:"text"`
	Data     string  `json:"data"`
	Blob     string  `json:"blob"`
	MIME     string  `json:"mimeType"`
	URI      string  `json:"uri"`
	Name     string  `json:"name"`
	Resource *block  `json:"resource"`
}

// attachable are the image types that model providers take.
var attachable = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// ConvertResult turns the result of tools/call, resources/read or prompts/get into what a model can use. Base64 never
// reaches the text: an image is attached, and other binary content leaves a note.
func ConvertResult(raw json.RawMessage) tools.Result {
	var result struct {
		Content  []block `json:"content"`
		Contents []block `json:"contents"`
		Messages []struct {
			Role    string `json:"role"`
			Content block  `json:"content"`
		} `json:"messages"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}
	err := json.Unmarshal(raw, &result) // it reads all that it can of a result with an odd part
	converted := tools.Result{IsError: result.IsError}
	var parts []string
	for _, block := range append(result.Content, result.Contents...) {
		parts = append(parts, block.render(&converted))
	}
	for _, message := range result.Messages {
		text := message.Content.render(&converted)
		if message.Role == "assistant" {
			text = "assistant: " + text
		}
		parts = append(parts, text)
	}
	if string(result.Structured) != "null" {
		converted.Structured = result.Structured
	}
	converted.Text = strings.Join(parts, "\n")
	if converted.Text == "" {
		converted.Text = string(converted.Structured)
	}
	if converted.Text == "" && err != nil {
		converted.Text = string(raw)
	}
	return converted
}

// render returns the block's text, and attaches any image to result.
func (b block) render(result *tools.Result) string {
	switch {
	case b.Resource != nil:
		return b.Resource.render(result)
	case b.Text != nil:
		return renderText(*b.Text, result)
	case b.Type == "resource_link":
		return fmt.Sprintf("[resource %s: %s]", b.Name, b.URI)
	case b.Data != "" || b.Blob != "":
		return renderBinary(cmp.Or(b.Data, b.Blob), b.MIME, b.URI, result)
	case b.Type == "" || b.Type == "text":
		return ""
	}
	return fmt.Sprintf("[content of type %q was left out]", b.Type)
}

func renderText(text string, result *tools.Result) string {
	if strings.HasPrefix(text, "data:image/") && !strings.ContainsAny(strings.TrimSpace(text), " \n") {
		if mime, encoded, ok := strings.Cut(text[len("data:"):], ";base64,"); ok {
			return renderBinary(encoded, mime, "", result)
		}
	}
	return text
}

func renderBinary(encoded, mime, uri string, result *tools.Result) string {
	data, err := base64.StdEncoding.DecodeString(encoded)
	what := strings.TrimSpace(cmp.Or(mime, "binary data") + " " + uri)
	switch {
	case err != nil:
		return fmt.Sprintf("[%s was left out: it is not valid base64]", what)
	case slices.Contains(attachable, mime):
		result.Images = append(result.Images, tools.Image{MIME: mime, Data: data})
		return fmt.Sprintf("[%s, %d bytes]", what, len(data))
	case uri != "" && utf8.Valid(data) && !slices.Contains(data, 0):
		return string(data) // a text file that was sent as a blob
	}
	return fmt.Sprintf("[%s, %d bytes, was left out]", what, len(data))
}
