package system

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// Host answers a script's fs, fetch and tools. What its grants name is reached directly.
// Beyond them a script acts as one of the servers would, through the gate.
type Host struct {
	Hub *tools.Hub
	// Files and Hosts are the grants.
	Files *guard.Files
	Hosts guard.Hosts
	// Protected holds in the folders of skills, which scripts can read too.
	Protected guard.Protected
	// Packages can be read by every script. It is nil for a plugin, whose own are in its bundle.
	Packages *Packages
	// Folder is where relative paths start.
	Folder       string
	FileServers  []FileServer
	FetchServers []FetchServer
	// Remedy says how the owner can grant "hosts", "read" or "write" for a host or a path. Nil names the nodejs server's flags.
	Remedy func(grant, value string) string
	// Confirm asks the owner about a secret under Files. Nil is tools.Confirm.
	Confirm func(ctx context.Context, reason i18n.Phrase) error
}

// Transport is the way of a script's requests.
func (h *Host) Transport() http.RoundTripper { return router{h} }

// FileServer is a filesystem server in the hub, and what it reaches.
type FileServer struct {
	Name  string
	Files *guard.Files
}

// FetchServer is a fetch server in the hub, and what it reaches.
type FetchServer struct {
	Name    string
	Network guard.Network
}

// Answer is a sandbox.Host.
func (h *Host) Answer(ctx context.Context, call string, args []byte) ([]byte, error) {
	if operation, ok := strings.CutPrefix(call, "fs."); ok {
		return h.file(ctx, operation, args)
	}
	switch call {
	case "tools.call":
		return h.Hub.ScriptCall(ctx, args, tools.Callbacks{})
	case "packages.resolve", "packages.changed":
		return h.Packages.answer(strings.TrimPrefix(call, "packages."), args)
	case "fetch":
		return Fetch(ctx, router{h}, args)
	}
	return nil, fmt.Errorf("%s is not available to scripts", call)
}

// errAnsweredEarlier is for a call that was approved late, and then run by the tool itself rather than for the script.
var errAnsweredEarlier = errors.New("this was approved and run after an earlier script had ended; run the script again")

// actAs puts a call of the tool to the gate, and runs do in its place. do gets the arguments as the hooks left them.
// Its text passes the afterTool hook.
func actAs[A any](ctx context.Context, hub *tools.Hub, tool string, args A, do func(ctx context.Context, args A, changed bool) (tools.Result, error)) (string, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return "", err
	}
	ran, failure := false, error(nil)
	result, err := hub.CallAs(ctx, tool, encoded, func(ctx context.Context, judged json.RawMessage) (tools.Result, error) {
		ran = true
		changed := !bytes.Equal(judged, encoded)
		if changed {
			if args, failure = tools.Decode[A](judged); failure != nil {
				return tools.Result{}, failure
			}
		}
		var result tools.Result
		result, failure = do(ctx, args, changed)
		return result, failure
	})
	switch {
	case err != nil:
		return "", err
	case failure != nil && result.Text == failure.Error():
		return "", failure
	case result.IsError:
		return "", errors.New(result.Text)
	case !ran:
		return "", errAnsweredEarlier
	}
	return result.Text, nil
}
