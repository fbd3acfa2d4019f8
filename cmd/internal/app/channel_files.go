package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unicode/utf8"

	"mcp-agent/builtins/filesystem"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// eachFileServer visits the filesystem servers in the config's order.
func (b *builtins) eachFileServer(visit func(name string, files *guard.Files) bool) {
	for _, server := range b.Config.Get().Servers {
		if !isBuiltin(server, "filesystem") {
			continue
		}
		if files, err := filesystem.Open(server.Command[1:], b.protected()); err == nil && !visit(server.Name, files) {
			return
		}
	}
}

// attachmentDir is where incoming files are saved: in the agent folder if the file tools reach that, else in their first root.
func (b *builtins) attachmentDir() string {
	own := filepath.Join(b.Config.Get().Dir, "attachments")
	candidates := []string{own}
	for _, files := range b.eachFileServer {
		for _, root := range files.Roots() {
			if info, err := os.Stat(root); err == nil && info.IsDir() {
				candidates = append(candidates, filepath.Join(root, "mcp-agent-attachments"))
			}
		}
	}
	for _, dir := range candidates {
		for _, files := range b.eachFileServer {
			if _, err := files.Locate(dir, guard.Read); err == nil {
				return dir
			}
		}
	}
	return own
}

// readToSend reads a file as read_file would: through the gate and the hooks, and within a filesystem server's roots.
func (b *builtins) readToSend(ctx context.Context, path string) ([]byte, error) {
	refusal := errors.New("sending a file needs the filesystem server, which the config does not have")
	for name, files := range b.eachFileServer {
		if _, refusal = files.Locate(config.ExpandHome(path), guard.Read); refusal == nil {
			return b.readAs(ctx, name+".read_file", files, path)
		}
	}
	return nil, refusal
}

func (b *builtins) readAs(ctx context.Context, tool string, files *guard.Files, path string) (data []byte, err error) {
	args := json.RawMessage(store.Encode(map[string]string{"path": path}))
	result, err := b.Hub.CallAs(ctx, tool, args, func(ctx context.Context, args json.RawMessage) (tools.Result, error) {
		if tools.OwnerApproved(ctx) {
			files = files.Approved()
		}
		given, err := tools.Decode[struct{ Path string }](args, "path")
		if err == nil {
			data, err = files.ReadFile(config.ExpandHome(given.Path), events.MaxAttachment)
		}
		if !utf8.Valid(data) {
			return tools.Textf("%d bytes", len(data)), err
		}
		return tools.Result{Text: string(data)}, err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("nothing was sent: %w", err)
	case result.IsError:
		return nil, errors.New("nothing was sent: " + result.Text)
	case data == nil:
		return nil, errors.New("nothing was sent: an earlier approval to read the file was used up; repeat the call")
	case utf8.Valid(data):
		return []byte(result.Text), nil // as an afterTool hook has left it
	}
	return data, nil
}
