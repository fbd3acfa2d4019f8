package logs

import (
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"
)

// asJSON writes a record as one object. clean gets each text before it is escaped, since that would disguise a secret.
func asJSON(record slog.Record, clean func(string) string) string {
	var line strings.Builder
	handler := slog.NewJSONHandler(&line, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny || kind == slog.KindDuration {
			attr.Value = slog.StringValue(clean(attr.Value.String()))
		}
		return attr
	}})
	_ = handler.Handle(context.Background(), record) // a Builder does not fail
	return strings.TrimSuffix(line.String(), "\n")
}

// notice is text for the screen, in the format that is set.
func notice(level slog.Level, text string) string {
	if !std.json.Load() {
		return text
	}
	return asJSON(slog.NewRecord(time.Now(), level, text, 0), func(text string) string { return text })
}

// Fatal shows why the process ends.
func Fatal(err error) {
	_, _ = io.WriteString(os.Stderr, notice(slog.LevelError, "mcp-agent: "+Clean(err.Error()))+"\n")
}

// Greeting is standard error, in the format that is set, for the lines at the start that give the owner their tokens.
// It hides no secret, and nothing of it reaches the log file.
var Greeting io.Writer = greeting{}

type greeting struct{}

func (greeting) Write(text []byte) (int, error) {
	_, err := io.WriteString(os.Stderr, notice(slog.LevelInfo, strings.TrimSuffix(string(text), "\n"))+"\n")
	return len(text), err
}
