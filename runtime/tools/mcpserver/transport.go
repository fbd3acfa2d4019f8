package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"mcp-agent/runtime/sandbox/guard"

	"github.com/mark3labs/mcp-go/server"
)

const (
	// Path is where Serve answers.
	Path = "/mcp"

	maxMessage    = 32 << 20
	parallelCalls = 32
	// drainTime is how long the requests that came before the end of the input have to finish.
	drainTime = 30 * time.Second
)

// ServeStdio serves one client until its input or ctx ends. A process can do so only once.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	stdio := server.NewStdioServer(s.mcp)
	server.WithWorkerPoolSize(parallelCalls)(stdio)
	stdio.SetErrorLogger(slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn))
	if err := stdio.Listen(ctx, &lineReader{in: in, atEnd: s.drain}, out); ctx.Err() == nil {
		return err
	}
	return nil
}

// drain holds back the end of the input, at which the library cancels all calls, so that piped requests get answers.
func (s *Server) drain() {
	const pause = 50 * time.Millisecond
	for waited, quiet := time.Duration(0), 0; quiet < 2 && waited < drainTime; waited += pause {
		time.Sleep(pause)
		if quiet++; s.answering.Load() > 0 {
			quiet = 0
		}
	}
}

// lineReader bounds the length of a line, which the library does not.
type lineReader struct {
	in     io.Reader
	length int
	atEnd  func()
}

func (r *lineReader) Read(buffer []byte) (int, error) {
	n, err := r.in.Read(buffer)
	r.length += n
	if end := bytes.LastIndexByte(buffer[:n], '\n'); end >= 0 {
		r.length = n - end - 1
	}
	if r.length > maxMessage {
		return 0, fmt.Errorf("a message is larger than the limit of %d MiB", maxMessage>>20)
	}
	if errors.Is(err, io.EOF) {
		r.atEnd()
	}
	return n, err
}

// Serve serves Streamable HTTP to the holders of the token, until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener, token string) error {
	streamable := server.NewStreamableHTTPServer(s.mcp, server.WithMaxRequestBodyBytes(maxMessage), server.WithSessionIdleTTL(24*time.Hour))
	mux := http.NewServeMux()
	mux.Handle(Path, admit(token, streamable))
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	err := web.Serve(listener)
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, streamable.Shutdown(context.WithoutCancel(ctx)))
}

// admit checks the origin and the token. The library checks Host on loopback.
func admit(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !sameOrigin(r):
			http.Error(w, "web pages on other sites may not use this server", http.StatusForbidden)
		case !guard.HasToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "send the token that `mcp-agent serve` printed, as `Authorization: Bearer TOKEN` or as ?token=TOKEN", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func sameOrigin(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	return r.Header.Get("Origin") == "" || err == nil && strings.EqualFold(origin.Host, r.Host)
}
