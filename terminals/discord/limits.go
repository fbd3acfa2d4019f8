package discord

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	everyRoute = ""
	// longestPause is the longest wait for a limit within a call. The caller is told of a longer one.
	longestPause = 5 * time.Second
)

// limits keeps requests from going where Discord has said that it would refuse them, since it counts refusals.
type limits struct {
	mu sync.Mutex
	// until has the routes that are spent.
	until map[string]time.Time
}

// routeOf names what shares a limit: a method, and a path up to its channel and the kind of thing there.
func routeOf(request channel.Request) string {
	path, _, _ := strings.Cut(request.URL, "?")
	segments := strings.Split(path, "/")
	return request.Method + strings.Join(segments[:min(len(segments), 4)], "/")
}

func (l *limits) await(ctx context.Context, route string) error {
	l.mu.Lock()
	wait := max(time.Until(l.until[route]), time.Until(l.until[everyRoute]))
	l.mu.Unlock()
	switch {
	case wait > longestPause:
		return channel.Failf(channel.Throttled, "Discord: too many requests").After(wait)
	case wait > 0:
		return channel.Sleep(ctx, wait)
	}
	return nil
}

// note reads a response's limits, and returns the wait until the route takes another request.
func (l *limits) note(route string, response channel.Response) time.Duration {
	var refusal struct {
		Seconds float64 `json:"retry_after"`
		Global  bool
	}
	switch {
	case response.Status == http.StatusTooManyRequests:
		refusal.Seconds, _ = strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
		_ = json.Unmarshal(response.Body, &refusal) // which is more exact, if it is there
	case response.Header.Get("X-Ratelimit-Remaining") == "0":
		refusal.Seconds, _ = strconv.ParseFloat(response.Header.Get("X-Ratelimit-Reset-After"), 64)
	}
	if refusal.Seconds <= 0 {
		return 0
	}
	if refusal.Global {
		route = everyRoute
	}
	now, wait := time.Now(), time.Duration(min(refusal.Seconds, 24*60*60)*float64(time.Second))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until == nil {
		l.until = map[string]time.Time{}
	}
	maps.DeleteFunc(l.until, func(_ string, until time.Time) bool { return until.Before(now) })
	l.until[route] = now.Add(wait)
	return wait
}
