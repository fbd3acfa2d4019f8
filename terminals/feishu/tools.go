package feishu

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// Tools returns those for documents, bitable and calendar.
func (a *App) Tools() []tools.Tool {
	return slices.Concat(a.documentTools(), a.bitableTools(), a.calendarTools())
}

func reading(name, description string, options ...mcp.ToolOption) mcp.Tool {
	return changing(name, description, append(options, mcp.WithReadOnlyHintAnnotation(true))...)
}

func changing(name, description string, options ...mcp.ToolOption) mcp.Tool {
	return mcp.NewTool(name, append(options, mcp.WithDescription(description))...)
}

func required(name string) mcp.ToolOption { return mcp.WithString(name, mcp.Required()) }

// patiently is call for a tool, which has no outbox to wait out a rate limit for it.
func (a *App) patiently(ctx context.Context, request channel.Request, result any) error {
	return channel.Retry(ctx, func() error { return a.call(ctx, request, result) },
		func(failure channel.Failure) bool { return failure.Kind == channel.Throttled })
}

// collect follows the pages of a listing, short and empty ones too, until it has more than limit items.
func collect[T any](ctx context.Context, a *App, request channel.Request, limit int) ([]T, error) {
	var items []T
	seen, first := map[string]bool{}, request.URL
	for {
		var page struct {
			Items []T
			More  bool   `json:"has_more"`
			Token string `json:"page_token"`
		}
		if err := a.patiently(ctx, request, &page); err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); !page.More || len(items) > limit {
			return items, nil
		}
		if seen[page.Token] {
			return nil, errors.New("the pages of Feishu's listing go round in a circle; try again")
		}
		seen[page.Token], request.URL = true, first+"&page_token="+url.QueryEscape(page.Token)
	}
}

// segment checks an id that goes into a path.
func segment(what, id string) (string, error) {
	if !channel.IsID(id) {
		return "", fmt.Errorf("%q is not the id of %s", id, what)
	}
	return url.PathEscape(id), nil
}

// resolve returns the token in an id or a link, looking up a wiki page's. kind is "docx" or "bitable".
func (a *App) resolve(ctx context.Context, kind, given string) (string, error) {
	link, err := url.Parse(strings.TrimSpace(given))
	if err != nil {
		return segment("a "+kind, given)
	}
	path := strings.Split(strings.Trim(link.Path, "/"), "/")
	token, err := segment("a "+kind, path[len(path)-1])
	if err != nil || !slices.Contains(path, "wiki") {
		return token, err
	}
	var found struct {
		Node struct {
			Token string `json:"obj_token"`
			Type  string `json:"obj_type"`
		}
	}
	if err := a.patiently(ctx, channel.Get("/wiki/v2/spaces/get_node?token="+token), &found); err != nil {
		return "", err
	}
	if found.Node.Type != kind {
		return "", fmt.Errorf("that wiki page is a %s, and this tool takes a %s", found.Node.Type, kind)
	}
	return segment("a "+kind, found.Node.Token)
}

// parseTime reads a time as models write it, in the agent's zone unless it names one.
func (a *App) parseTime(text string) (moment time.Time, wholeDay bool, err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err = time.ParseInLocation(layout, strings.Replace(strings.TrimSpace(text), " ", "T", 1), a.zone()); err == nil {
			return moment, layout == time.DateOnly, nil
		}
	}
	return moment, false, fmt.Errorf("%q is not a time; write it like 2027-03-01 or 2027-03-01T14:30", text)
}

func (a *App) zone() *time.Location { return a.channel.Service.Config.Get().Agent.Location }

func (a *App) showTime(moment time.Time) string { return moment.In(a.zone()).Format(time.RFC3339) }

// structured gives models and scripts the same JSON.
func structured(value any) tools.Result {
	text := store.Encode(value)
	return tools.Result{Text: string(text), Structured: []byte(text)}
}
