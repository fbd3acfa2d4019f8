package chat

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/llm"
)

// audioExtension returns the extension under which servers take a recording, or "" if the file is none. The content
// decides where it can, since platforms name the same format .ogg, .oga and .opus.
func audioExtension(file events.Attachment) string {
	if extension := map[string]string{"application/ogg": ".ogg", "audio/wave": ".wav", "audio/mpeg": ".mp3"}[file.MIME]; extension != "" {
		return extension
	}
	extension := strings.ToLower(filepath.Ext(file.Name))
	if slices.Contains([]string{".mp3", ".mpga", ".m4a", ".flac", ".aac", ".amr"}, extension) {
		return extension
	}
	if file.Voice { // as files, these are mostly films
		return map[string]string{"video/mp4": ".mp4", "video/webm": ".webm"}[file.MIME]
	}
	return ""
}

// IsAudio reports whether a file is a voice message or a recording.
func IsAudio(file events.Attachment) bool { return file.Voice || audioExtension(file) != "" }

// Transcribe returns the words in a file that IsAudio, or an error for the person who sent it.
func Transcribe(ctx context.Context, cfg *config.Config, file events.Attachment) (string, error) {
	extension := audioExtension(file)
	switch {
	case cfg.Transcription == nil:
		return "", errors.New("the config has no [transcription] section")
	case extension == "":
		return "", errors.New("it is in none of the formats that can be transcribed, such as Ogg, MP3, M4A and WAV")
	}
	audio, err := os.ReadFile(file.Path)
	if err != nil {
		return "", err
	}
	text, err := llm.Transcribe(ctx, *cfg.Transcription, extension, audio)
	if err == nil && text == "" {
		err = errors.New("the server returned no words: it heard none, or cannot read the format")
	}
	return text, err
}

// transcribed returns the message with the words of its recordings. Those of a voice message go before its text, as if
// typed. A failure is noted in the attachment, so that the message still arrives. The only error is that of ctx.
func (s *Service) transcribed(ctx context.Context, message events.Message) (events.Message, error) {
	message.Attachments = slices.Clone(message.Attachments)
	var spoken []string
	for i := range message.Attachments {
		file := &message.Attachments[i]
		if !IsAudio(*file) || file.Transcript != "" {
			continue
		}
		cfg := s.Config.Get()
		text, err := Transcribe(ctx, cfg, *file)
		if ctx.Err() != nil {
			return message, context.Cause(ctx)
		}
		if file.Transcript, file.TranscriptError = text, ""; err != nil {
			file.TranscriptError = err.Error()
			if cfg.Transcription != nil {
				slog.Warn("a recording was not transcribed", "error", err)
			}
		} else if file.Voice {
			spoken = append(spoken, text)
		}
	}
	if len(spoken) > 0 {
		message.Text = strings.TrimSpace(strings.Join(append(spoken, message.Text), "\n"))
	}
	return message, nil
}
