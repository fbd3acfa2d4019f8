package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"mcp-agent/runtime/store"
)

// event is t.event. One of a route under [webhooks] counts as verified.
func (s *stage) event(ctx context.Context, parse parser) (any, error) {
	var event store.Event
	options := struct {
		Headers map[string]string
		Query   map[string]any
		Files   []map[string]any
	}{Query: map[string]any{}, Files: []map[string]any{}}
	data := json.RawMessage("{}")
	if err := parse(&event.Type, &data, &options); err != nil {
		return nil, err
	}
	headers := map[string]string{}
	for name, value := range options.Headers {
		headers[strings.ToLower(name)] = value
	}
	event.Data, event.Headers, event.Query, event.Files = store.JSON(data), store.Encode(headers), store.Encode(options.Query), store.Encode(options.Files)
	_, event.Verified = s.Config.Get().WebhookOf(event.Type)
	return s.arrive(ctx, event)
}

// file is t.file. It returns the event of the last handler that watches the file.
func (s *stage) file(ctx context.Context, parse parser) (listed any, err error) {
	var path string
	var options struct{ Size int64 }
	if err := parse(&path, &options); err != nil {
		return nil, err
	}
	for _, event := range s.queue.FileEvents(store.FileVersion{Path: path, Size: options.Size, Modified: s.Now()}) {
		if listed, err = s.arrive(ctx, event); err != nil {
			return nil, err
		}
	}
	if listed == nil {
		return nil, fmt.Errorf("no watch handler has a glob that matches %s", path)
	}
	return listed, nil
}
