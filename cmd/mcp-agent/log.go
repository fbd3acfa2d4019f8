package main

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

// logs is where slog writes: warnings and errors to the screen, and everything to the log file, always without secrets.
var logs = &logOutput{screen: os.Stderr}

type logOutput struct {
	mu      sync.Mutex
	screen  io.Writer
	file    *os.File
	size    int64
	secrets []string
}

func (l *logOutput) install() { slog.SetDefault(slog.New(logHandler{output: l})) }

func (l *logOutput) hide(secrets []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secrets = append(slices.Clip(l.secrets), secrets...)
}

// showOn hands the screen's lines to whatever draws there.
func (l *logOutput) showOn(screen io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen = screen
}

// clean makes text from anywhere fit for the screen.
func (l *logOutput) clean(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return console.Inert(config.Redact(text, l.secrets))
}

// say shows a line that is no warning.
func (l *logOutput) say(text string) { l.show(l.clean(text)) }

func (l *logOutput) show(line string) {
	l.mu.Lock()
	screen := l.screen
	l.mu.Unlock()
	_, _ = fmt.Fprintln(screen, line)
}

// copyTo keeps a log file until stop.
func (l *logOutput) copyTo(path string) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open(path)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		_ = l.file.Close()
		l.file = nil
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
	output *logOutput
	attrs  []slog.Attr
}

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h logHandler) WithGroup(string) slog.Handler                  { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{h.output, slices.Concat(h.attrs, attrs)}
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
	line = h.output.clean(map[slog.Level]string{slog.LevelWarn: "warning: ", slog.LevelError: "error: "}[record.Level] + line + cause)
	h.output.keep(line)
	if record.Level >= slog.LevelWarn {
		h.output.show(line)
	}
	return nil
}
