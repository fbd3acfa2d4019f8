package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/engine"
	"mcp-agent/scripts/policy"
	"mcp-agent/scripts/system"
)

func (c *call) scriptTool(ctx context.Context, name string, args json.RawMessage) (result tools.Result, err error) {
	script, err := c.loadScript(ctx)
	if err == nil && c.job.Host == nil {
		err = errors.New("a script needs the agent's store, which this process has not opened")
	}
	if err == nil {
		result.Text, err = script.CallTool(ctx, c.sandbox(), c.job, name, args)
	}
	return result, err
}

func (c *call) scriptHandler(ctx context.Context) (json.RawMessage, error) {
	script, err := c.loadScript(ctx)
	if err != nil {
		return nil, err
	}
	return script.Handle(ctx, c.sandbox(), c.job)
}

// sandbox puts a script's job under the plugin's limits and grants.
func (c *call) sandbox() policy.Sandbox {
	return policy.Sandbox{Network: c, Run: func(ctx context.Context, method string, payload []byte, rest sandbox.Host) ([]byte, error) {
		return c.run(ctx, method, payload, func(ctx context.Context, name string, args []byte) ([]byte, error) {
			return c.serveScript(ctx, name, args, rest)
		})
	}}
}

// serveScript is serve for a script, whose calls may overlap.
func (c *call) serveScript(ctx context.Context, name string, args []byte, rest sandbox.Host) ([]byte, error) {
	plain, _ := engine.CutCallNumber(name)
	switch {
	case plain == policy.CallCode:
		c.advance(starting, loadTime)
	case plain == policy.CallCompiled:
		c.advance(loading, c.settings.Timeout)
		return nil, nil
	case plain == policy.CallPrint:
		c.log(ctx, slog.LevelInfo, strings.TrimSuffix(string(args), "\n"))
		return nil, nil
	case plain == policy.CallNote:
		c.log(ctx, slog.LevelInfo, "it could be faster: "+string(args))
		return nil, nil
	case strings.HasPrefix(plain, "fs.") && c.job.Host != nil:
		return c.scriptFile(ctx, plain, args)
	}
	return c.during(ctx, plain, func() ([]byte, error) { return rest(ctx, name, args) })
}

// scriptFile answers a call of fs. A change is recorded, so that a repeated run does not make it twice.
func (c *call) scriptFile(ctx context.Context, name string, args []byte) ([]byte, error) {
	c.serving.Lock()
	defer c.serving.Unlock()
	host := system.Host{Files: c.files(), Folder: c.folder.agentDir, Remedy: c.needs, Confirm: func(ctx context.Context, reason i18n.Phrase) error {
		return c.askOnce(ctx, i18n.Format("%s, for the plugin %s", reason, c.name))
	}}
	if c.folder.test != nil {
		host.Remedy = func(string, string) string { return "a test gives a plugin no files" }
	}
	if !system.ChangesFiles(name) {
		return host.Answer(ctx, name, args)
	}
	var target json.RawMessage
	_ = json.Unmarshal(args, &[]any{&target}) // Answer reports bad arguments
	return c.job.RecordBlocking(name, encode([]any{name, target, digest(args)}), func() ([]byte, error) {
		answer, err := host.Answer(ctx, name, args)
		if errors.Is(err, fs.ErrPermission) { // a refusal is not an act
			err = guard.NotSent(err)
		}
		return answer, err
	})
}

// RoundTrip is the way of a script's requests, redirects included.
func (c *call) RoundTrip(request *http.Request) (*http.Response, error) {
	hosts := guard.Hosts(c.settings.Hosts)
	if test := c.folder.test; test != nil && hosts.Match(request.URL) {
		return test.Network.RoundTrip(request)
	}
	response, err := guard.Network{Hosts: hosts}.RoundTrip(request)
	if errors.Is(err, guard.ErrHost) || errors.Is(err, guard.ErrPrivate) {
		err = fmt.Errorf("%w; %s", err, c.needs("hosts", strings.ToLower(request.URL.Host)))
	}
	return response, err
}
