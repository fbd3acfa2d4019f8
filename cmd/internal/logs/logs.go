// Package logs is where the process's slog writes: warnings and errors to the screen, and everything to the log file,
// always without secrets.
package logs

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/terminals/console"
)

// logFileSize is where the log file is set aside, as agent.log.1, for a new one.
const logFileSize = 8 << 20

// std is shared by the whole process, as slog's default logger is.
var std = &logOutput{screen: os.Stderr}

type logOutput struct {
	mu      sync.Mutex
	screen  io.Writer
	file    *os.File
	size    int64
	secrets []string
}

// Install makes this package slog's default.
func Install() { slog.SetDefault(slog.New(logHandler{})) }

// Hide adds to the values that are blanked out of every line.
func Hide(secrets []string) {
	std.mu.Lock()
	defer std.mu.Unlock()
	std.secrets = append(slices.Clip(std.secrets), secrets...)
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
func Say(text string) { std.show(Clean(text)) }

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
	written, _ := fmt.Fprintln(l.file, time.Now().Format(time.RFC3339), line)
	if l.size += int64(written); l.size > logFileSize {
		path := l.file.Name()
		_ = l.file.Close()
		_ = os.Rename(path, path+".1")
		l.open(path)
	}
}

// logHandler writes a record as a sentence: "warning: message (key=value): error".
type logHandler struct {
	attrs []slog.Attr
}

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h logHandler) WithGroup(string) slog.Handler                  { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{slices.Concat(h.attrs, attrs)}
}

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	var details []string
	line, cause := record.Message, ""
	record = record.Clone()
	record.AddAttrs(h.attrs...)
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
	line = Clean(map[slog.Level]string{slog.LevelWarn: "warning: ", slog.LevelError: "error: "}[record.Level] + line + cause)
	std.keep(line)
	if record.Level >= slog.LevelWarn {
		std.show(line)
	}
	return nil
}
