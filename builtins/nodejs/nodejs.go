// Package nodejs is the built-in server that runs JavaScript in the sandbox. It needs no Node.js.
package nodejs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/system"
)

const description = "Run JavaScript or TypeScript in a fresh Node-like sandbox. Returns what it prints, then its last expression or returned value. " +
	"Top-level await and return, require and import work. Has fs, path, crypto, zlib, util, url, events, stream, assert, fetch, Buffer, Intl; " +
	"no child_process, sockets or stdin. " +
	"Use it for arithmetic, dates and data, and to make many tool calls in one step: `await tools.SERVER.TOOL({args})` calls the tool SERVER__TOOL " +
	"and returns its result, parsed if JSON, or throws. Calls overlap under Promise.all. Print only what you need. timeout is in seconds."

// Options are what the server needs of the agent.
type Options struct {
	Hub       *tools.Hub
	Protected guard.Protected
	// Zone is the scripts' local time zone.
	Zone *time.Location
	// FileServers and FetchServers are those that scripts act as, beyond their grants.
	FileServers  []system.FileServer
	FetchServers []system.FetchServer
}

// Server runs scripts with one set of grants. Each running script has a worker to itself.
type Server struct {
	host           *system.Host
	pool           *sandbox.Pool
	usual, longest time.Duration
	slots          [maxNesting]chan struct{}
}

// New makes the server for `nodejs [FLAGS]`. It starts no worker yet.
func New(args []string, options Options) (*Server, error) {
	settings, err := parseSettings(args)
	if err != nil {
		return nil, err
	}
	s := &Server{pool: sandbox.NewPool(WorkerKind, sandbox.Limits{Memory: settings.Memory << 20, TimeZone: options.Zone.String()})}
	if s.usual, s.longest, err = settings.timeouts(); err != nil {
		return nil, err
	}
	for depth := range s.slots {
		s.slots[depth] = make(chan struct{}, maxParallel)
	}
	files := guard.NewFiles(guard.Roots{Read: settings.Read, Write: settings.Write}, options.Protected)
	s.host = &system.Host{
		Hub: options.Hub, Files: files, Hosts: settings.Hosts, Folder: startFolder(files, options.FileServers),
		FileServers: options.FileServers, FetchServers: options.FetchServers, Protected: options.Protected,
		Packages: system.NewPackages(options.Protected),
	}
	return s, nil
}

// startFolder is where relative paths start: where they do for the filesystem server, else in the current directory,
// unless that has nothing to do with the grants.
func startFolder(grants *guard.Files, servers []system.FileServer) string {
	if len(servers) > 0 {
		return servers[0].Files.Abs(".")
	}
	current, _ := os.Getwd()
	current, _ = filepath.EvalSymlinks(current)
	within := func(inner, outer string) bool {
		path, err := filepath.Rel(outer, inner)
		return err == nil && filepath.IsLocal(path)
	}
	if slices.ContainsFunc(grants.Roots(), func(root string) bool { return within(root, current) || within(current, root) }) {
		return current
	}
	return grants.Abs(".")
}

// Tools returns what to publish in the hub.
func (s *Server) Tools() tools.Server {
	packages := s.packagesNote()
	run := tools.Define(mcp.NewTool("run", mcp.WithDescription(description+" "+packages),
		mcp.WithString("code", mcp.Required()), mcp.WithNumber("timeout")), tools.Harmless, s.run)
	var grants []string
	if roots := s.host.Files.Roots(); len(roots) > 0 {
		grants = append(grants, fmt.Sprintf("Scripts' fs reaches %s; relative paths start at %s.", strings.Join(roots, ", "), s.host.Folder))
	}
	if len(s.host.Hosts) > 0 {
		grants = append(grants, fmt.Sprintf("Scripts' fetch reaches %s.", strings.Join(s.host.Hosts, ", ")))
	}
	return tools.Server{Tools: []tools.Tool{run}, Prompt: func(context.Context) string {
		if now := s.packagesNote(); now != packages {
			return strings.Join(append(slices.Clip(grants), "Scripts' packages have changed. "+now), " ")
		}
		return strings.Join(grants, " ")
	}}
}

func (s *Server) packagesNote() string {
	return "npm packages: " + cmp.Or(s.host.Packages.Summary(), "none") + "."
}

// Close ends the workers.
func (s *Server) Close() { s.pool.Close() }
