package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/runtime/sandbox/guard"
)

// Path is where Serve answers.
const Path = "/mcp"

// Serve serves Streamable HTTP to the holders of the token, until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener, token string) error {
	streamable := server.NewStreamableHTTPServer(s.mcp, server.WithMaxRequestBodyBytes(maxMessage), server.WithSessionIdleTTL(24*time.Hour))
	mux := http.NewServeMux()
	mux.Handle(Path, admit(token, limitBody(streamable)))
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

// limitBody answers a message over the limit with 413 and the limit's size.
func limitBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		message, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			http.Error(w, tooLarge, http.StatusRequestEntityTooLarge)
		}
		if err != nil {
			return
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(message)), int64(len(message))
		next.ServeHTTP(w, r)
	})
}

func sameOrigin(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	return r.Header.Get("Origin") == "" || err == nil && strings.EqualFold(origin.Host, r.Host)
}
