package events

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"unicode"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// MaxAttachment is the limit on one attached file.
const MaxAttachment = 32 << 20

// Message is the data of a chat.message or a command.WORD.
type Message struct {
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments"`
	Mentioned   bool         `json:"mentioned"`
	// Quote is the end of Text that repeats another message, and so is not in the sender's own words.
	Quote string `json:"quote,omitempty"`
	// FromServer is set when Text is a server's prompt, which the owner has chosen but not written.
	FromServer bool `json:"from_server,omitempty"`
	// Session is set when the owner goes on with another session than the chat's own.
	Session string `json:"session,omitempty"`
	// Skill is set when the owner starts one, and Retry when they send /retry.
	Skill *tools.Instructions `json:"skill,omitempty"`
	Retry bool                `json:"retry,omitempty"`
}

// Attachment is a file that came with a message, and that its terminal has saved.
type Attachment struct {
	Name string `json:"name"`
	MIME string `json:"mime"`
	Path string `json:"path"`
	// Voice marks a voice message, whose Transcript is also part of the message's Text.
	Voice bool `json:"voice,omitempty"`
	// A recording has a Transcript, or the reason why not.
	Transcript      string `json:"transcript,omitempty"`
	TranscriptError string `json:"transcript_error,omitempty"`
}

// ForModel is the message as the model reads it.
func (m Message) ForModel(eventType string) string {
	text := m.Text
	if word, isCommand := strings.CutPrefix(eventType, "command."); isCommand {
		text = strings.TrimSpace("/" + word + " " + text)
	}
	for _, file := range m.Attachments {
		text += fmt.Sprintf("\n[Attached: %q (%s), saved as %s]", file.Name, file.MIME, file.Path)
		text += file.transcriptNote()
	}
	return text
}

func (a Attachment) transcriptNote() string {
	switch {
	case a.TranscriptError != "":
		return "\n[It could not be transcribed: " + a.TranscriptError + "]"
	case a.Transcript == "":
		return ""
	case a.Voice:
		return "\n[That is a voice message, and the words above are its transcript]"
	}
	return fmt.Sprintf("\n[Its transcript: %q]", a.Transcript)
}

// Images reads the attached pictures, and leaves out any that is gone.
func (m Message) Images() (images []llm.Image) {
	for _, file := range m.Attachments {
		if !strings.HasPrefix(file.MIME, "image/") {
			continue
		}
		data, err := os.ReadFile(file.Path)
		if err != nil {
			slog.Warn("an attached image is gone", "error", err)
			continue
		}
		images = append(images, llm.Image{MIME: file.MIME, Data: data})
	}
	return images
}

// SplitCommand takes "/word rest" apart. A path such as /etc/hosts is no command.
func SplitCommand(text string) (word, rest string, isCommand bool) {
	text, isCommand = strings.CutPrefix(strings.TrimSpace(text), "/")
	word = text
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		word, rest = text[:end], strings.TrimSpace(text[end:])
	}
	const longestWord = 64
	odd := strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
	return word, rest, isCommand && word != "" && len(word) <= longestWord && !odd
}
