package wasm

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"mcp-agent/wasm/engine"
)

// serve answers the worker.
func (c *call) serve(ctx context.Context, name string, args []byte) ([]byte, error) {
	c.serving.Lock()
	defer c.serving.Unlock()
	switch {
	case name == engine.HostSetup && c.advance(starting, loadTime):
		return encode(c.setup()), nil
	case name == engine.HostLoaded && c.advance(loading, c.settings.Timeout):
		return nil, nil
	}
	c.stage = running // a guest has asked, and must not get its time again
	switch name {
	case engine.HostAgent:
		return answerWith(ctx, args, c.agentCall)
	case engine.HostFile:
		return answerWith(ctx, args, c.file)
	case engine.HostHTTP:
		return answerWith(ctx, args, c.fetch)
	case engine.HostVarGet:
		return c.variables.get(string(args)), nil
	case engine.HostVarSet:
		return answerWith(ctx, args, func(_ context.Context, v engine.Variable) ([]byte, error) { return nil, c.variables.set(v) })
	case engine.HostLog:
		return answerWith(ctx, args, func(ctx context.Context, line engine.LogLine) ([]byte, error) {
			c.log(ctx, slog.Level(line.Level), line.Text)
			return nil, nil
		})
	}
	return c.hyperMCP(ctx, strings.TrimPrefix(name, engine.HostMCPPrefix), args)
}

func answerWith[R any](ctx context.Context, args []byte, answer func(context.Context, R) ([]byte, error)) ([]byte, error) {
	var request R
	if err := json.Unmarshal(args, &request); err != nil {
		return nil, fmt.Errorf("malformed request: %w", err)
	}
	return answer(ctx, request)
}

type agentRequest struct {
	Call string
	Args json.RawMessage
}

func (c *call) agentCall(ctx context.Context, request agentRequest) ([]byte, error) {
	if request.Call == "handler" && c.job.Input != nil {
		return []byte(strconv.Itoa(c.job.Handler)), nil
	}
	if request.Args == nil || string(request.Args) == "null" {
		request.Args = json.RawMessage("[]")
	}
	return c.agentAPI(ctx, request.Call, request.Args)
}

func (c *call) agentAPI(ctx context.Context, name string, args []byte) (answer []byte, err error) {
	if c.job.Host == nil {
		return nil, fmt.Errorf("%s is available only to a tool or a handler", name)
	}
	answer, err = c.during(ctx, name, func() ([]byte, error) { return c.job.Host(ctx, name, args) })
	c.apiError = err
	return answer, err
}

// recorded does something outside under the handlers' contract: a repeated run does not do it twice. The record
// holds only a digest of the request, which may carry secrets.
func (c *call) recorded(method, address string, request any, acts bool, do func() ([]byte, error)) ([]byte, error) {
	if c.job.Record == nil {
		return do()
	}
	answer, err := c.job.Record(encode([]string{method, address, digest(encode(request))}), acts, func(context.Context) ([]byte, error) { return do() })
	c.apiError = err
	return answer, err
}

// maxLogLines keeps one call from flooding the agent's log.
const maxLogLines = 200

func (c *call) log(ctx context.Context, level slog.Level, text string) {
	switch lines := c.logLines.Add(1); {
	case lines <= maxLogLines && c.folder.test != nil:
		c.folder.test.print(engine.Excerpt(c.redact(text)))
	case lines <= maxLogLines:
		slog.Log(ctx, level, "plugin log", "plugin", c.name, "text", engine.Excerpt(c.redact(text)))
	case lines == maxLogLines+1:
		slog.WarnContext(ctx, "the rest of this call's log is dropped", "plugin", c.name)
	}
}
