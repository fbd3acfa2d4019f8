// Package logs is where the process's slog writes: warnings and errors to the screen, and everything to the log file,
// always without secrets.
package logs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/terminals/console"
)

// FileName is the log's name in the state folder.
const FileName = "agent.log"

// At logFileSize, the log file is renamed with rotatedSuffix, and a new one begins.
const logFileSize, rotatedSuffix = 8 << 20, ".1"

// std is shared by the whole process, as slog's default logger is.
var std = &logOutput{screen: os.Stderr}

type logOutput struct {
	fileLevel, screenLevel slog.LevelVar
	json                   atomic.Bool

	mu      sync.Mutex
	screen  io.Writer
	file    *os.File
	size    int64
	secrets []string
}

// Install makes this package slog's default.
func Install() {
	std.screenLevel.Set(slog.LevelWarn)
	slog.SetDefault(slog.New(logHandler{}))
}

// SetLevel sets the lowest level for both the screen and the file.
func SetLevel(level slog.Level) {
	std.fileLevel.Set(level)
	std.screenLevel.Set(level)
}

// SetJSON chooses one JSON object a line, in place of sentences.
func SetJSON(on bool) { std.json.Store(on) }

// Hide adds to the values that are blanked out of every line.
func Hide(secrets []string) {
	std.mu.Lock()
	defer std.mu.Unlock()
	std.secrets = slices.Concat(std.secrets, secrets)
	// The longest go first, since an old key may be the beginning of a new one.
	slices.SortFunc(std.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	std.secrets = slices.Compact(std.secrets)
}

// ShowOn hands the screen's lines to whatever draws there.
func ShowOn(screen io.Writer) {
	std.mu.Lock()
	defer std.mu.Unlock()
	std.screen = screen
}

// Clean makes text from anywhere fit for the screen.
func Clean(text string) string {
	std.mu.Lock()
	defer std.mu.Unlock()
	return console.Inert(config.Redact(text, std.secrets))
}

// Say shows a line that is no warning.
func Say(text string) { std.show(notice(slog.LevelInfo, Clean(text))) }

func (l *logOutput) show(line string) {
	l.mu.Lock()
	screen := l.screen
	l.mu.Unlock()
	_, _ = fmt.Fprintln(screen, line)
}

// CopyTo keeps a log file until stop.
func CopyTo(path string) (stop func()) {
	std.mu.Lock()
	defer std.mu.Unlock()
	std.open(path)
	return func() {
		std.mu.Lock()
		defer std.mu.Unlock()
		_ = std.file.Close()
		std.file = nil
	}
}

// open leaves file nil if it fails: the agent works without a log.
func (l *logOutput) open(path string) {
	l.file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	l.size, _ = l.file.Seek(0, io.SeekEnd)
}

func (l *logOutput) keep(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return
	}
	written, _ := fmt.Fprintln(l.file, line)
	if l.size += int64(written); l.size > logFileSize {
		path := l.file.Name()
		_ = l.file.Close()
		_ = os.Rename(path, path+rotatedSuffix)
		l.open(path)
	}
}

// logHandler writes a record to the file and the screen.
type logHandler struct {
	attrs []slog.Attr
}

func (logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= std.fileLevel.Level()
}

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{slices.Concat(h.attrs, attrs)}
}

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	var line string
	if std.json.Load() {
		line = asJSON(record, Clean)
		std.keep(line)
	} else {
		line = asSentence(record)
		std.keep(record.Time.Format(time.RFC3339) + " " + line)
	}
	if record.Level >= std.screenLevel.Level() {
		std.show(line)
	}
	return nil
}

// asSentence writes "warning: message (key=value): error".
func asSentence(record slog.Record) string {
	var details []string
	line, cause := record.Message, ""
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key == "error" || attr.Key == "err" {
			cause = ": " + attr.Value.String()
		} else {
			details = append(details, attr.String())
		}
		return true
	})
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	return Clean(map[slog.Level]string{slog.LevelDebug: "debug: ", slog.LevelWarn: "warning: ", slog.LevelError: "error: "}[record.Level] + line + cause)
}
