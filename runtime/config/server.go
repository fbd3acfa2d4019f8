package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Kind is how a server is reached.
type Kind string

// The kinds of endpoint.
const (
	Builtin   Kind = "builtin"
	Stdio     Kind = "stdio"
	HTTP      Kind = "http"
	SSE       Kind = "sse"
	WebSocket Kind = "websocket"
)

// Builtins lists the endpoints that the binary serves itself.
func (c *Config) Builtins() []string { return c.channels.builtins() }

func (types channelTypes) builtins() []string {
	return types.after("filesystem", "time", "skill", "subagent", "command", "git", "nodejs", "fetch", "search", "memory", "policy")
}

// Server is one of [[mcp.servers]].
type Server struct {
	Name           string            `toml:"name"`
	Description    string            `toml:"description,verbatim"`
	Endpoint       string            `toml:"endpoint,verbatim"` // as written, so it may hold secrets; see Command and URL
	Args           []string          `toml:"args"`
	Cwd            string            `toml:"cwd"` // absolute, or "" for the current directory
	Env            map[string]string `toml:"env"`
	AllowedTools   []string          `toml:"allowed_tools,globs"`
	DeniedTools    []string          `toml:"denied_tools,globs"`
	Headers        map[string]string `toml:"headers"`
	OAuth          OAuth             `toml:"oauth"`
	Enabled        bool              `toml:"enabled"`
	Stateful       bool              `toml:"stateful"`
	Timeout        time.Duration     `toml:"timeout,positive"`
	SSEReadTimeout time.Duration     `toml:"sse_read_timeout,positive"`
	InvokeTimeout  time.Duration     `toml:"invoke_timeout,positive"`
	RepairCommand  CommandLine       `toml:"repair_command"`
	RepairTimeout  time.Duration     `toml:"repair_timeout,positive"`
	Defer          *bool             `toml:"defer"` // nil is automatic
	Events         bool              `toml:"events"`

	Kind    Kind
	Command []string // for Builtin and Stdio: the name or program, then all arguments, with ~ expanded
	URL     string   // for the other kinds

	variableSecrets secrets
}

// OAuth is a remote server's optional client registration.
type OAuth struct {
	ClientID     string   `toml:"client_id"`
	ClientSecret string   `toml:"client_secret"`
	Scopes       []string `toml:"scopes"`
}

// Remote reports a server that is reached by its URL.
func (s Server) Remote() bool { return s.Kind != Builtin && s.Kind != Stdio }

// DefaultServers returns the servers of a config that has no mcp.servers key.
func DefaultServers() []Server {
	var servers []Server
	for _, endpoint := range []string{"filesystem", "time --with-timer", "nodejs", "skill", "fetch"} {
		server := defaultServer()
		server.Endpoint, server.Kind, server.Command = endpoint, Builtin, strings.Fields(endpoint)
		server.Name = server.Command[0]
		servers = append(servers, server)
	}
	return servers
}

func defaultServer() Server {
	return Server{
		Enabled: true, Stateful: true,
		Timeout: 30 * time.Second, SSEReadTimeout: 300 * time.Second, InvokeTimeout: 300 * time.Second,
		RepairTimeout: 30 * time.Second,
	}
}

func (c *Config) readServers(d *decoder, raw any) {
	if raw == nil {
		return
	}
	at := keyPath{"mcp", "servers"}
	d.ignoreUnset(at) // of the inherited servers, which these replace
	c.Servers = []Server{}
	taken := map[string]bool{}
	for i, table := range d.tables(raw, at) {
		server := d.server(table, at.element(i))
		server.Cwd = c.inDir(server.Cwd)
		if server.Name != "" && taken[server.Name] {
			d.fail(at.element(i).key("name"), "two servers are named %q: give this one another name", server.Name)
		}
		taken[server.Name] = true
		c.Servers = append(c.Servers, server)
	}
	numbers := map[string]int{}
	for i := range c.Servers {
		if server := &c.Servers[i]; server.Name == "" {
			server.Name = freeName(server.defaultName(), numbers, func(name string) bool { return taken[name] })
			taken[server.Name] = true
		}
	}
}

func (d *decoder) server(table map[string]any, at keyPath) Server {
	s := defaultServer()
	d.fill(&s, table, at)
	s.variableSecrets.addVariables(fmt.Sprint(table), d.envFile)
	d.check(!strings.ContainsFunc(s.Name, unicode.IsControl), at.key("name"), "cannot hold control characters")
	d.resolveEndpoint(&s, at.key("endpoint"))
	d.check(s.Cwd == "" || s.Kind == Stdio, at.key("cwd"), "is only for a server that is a program")
	d.checkHeaders(s.Headers, at.key("headers"))
	for _, name := range sortedKeys(s.Env) {
		d.check(name != "" && !strings.Contains(name, "="), at.key("env").key(name), "is not a variable's name")
		s.Env[name] = ExpandHome(s.Env[name])
	}
	if !s.Enabled {
		d.ignoreUnset(at)
	}
	return s
}

func (d *decoder) resolveEndpoint(s *Server, at keyPath) {
	words := d.splitAndExpand(s.Endpoint, at)
	if len(words) == 0 {
		d.fail(at, "%s is missing: give a built-in's name, a command line or a URL", at)
		words = []string{""}
	}
	scheme, _, isAddress := strings.Cut(strings.ToLower(words[0]), "://")
	switch {
	case isAddress && strings.HasPrefix(scheme, "ws"):
		s.Kind = WebSocket
	case isAddress:
		s.Kind = HTTP
	case strings.IndexAny(strings.TrimSpace(s.Endpoint), `"'`) == 0: // the way to run a program named like a built-in
		s.Kind = Stdio
	case words[0] == "sse":
		s.Kind, words = SSE, words[1:]
	case slices.Contains(d.channels.builtins(), words[0]):
		s.Kind = Builtin
	default:
		s.Kind = Stdio
	}
	words = append(words, s.Args...)
	if !s.Remote() {
		s.Command = expandHomes(words)
		return
	}
	schemes := []string{"http", "https"}
	if s.Kind == WebSocket {
		schemes = []string{"ws", "wss"}
	}
	if len(words) > 0 {
		s.URL = words[0]
	}
	d.check(isURL(s.URL, schemes...), at, "is not a valid URL: write http(s)://HOST/…, ws(s)://HOST/… or sse http(s)://HOST/…")
	d.check(len(words) <= 1, at, "is a URL, so it takes no arguments: use headers, or the URL's query")
}
