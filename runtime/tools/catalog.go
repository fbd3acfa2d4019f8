package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Server is a named set of tools, as its owner last published it.
type Server struct {
	Name        string
	Description string
	Tools       []Tool
	// Allowed and Denied are globs on the tools' names. A non-empty Allowed hides the rest; Denied wins.
	Allowed, Denied []string
	// Defer keeps the schemas out of the prompt, or in it. Nil leaves that to their size.
	Defer *bool
	// Prompt, if set, adds to the system prompt of each turn. It should be quick, and the same from turn to turn.
	Prompt func(context.Context) string
	// Skills, if set, lists those that its tool read_skill reads.
	Skills func() []Skill
	// Err is why the server is not working.
	Err error
}

// Entry is a tool in a Catalog.
type Entry struct {
	Tool
	Server   string
	FullName string // server.tool
}

// Summary is the beginning of the description, for a list.
func (e *Entry) Summary() string {
	const most = 100
	line, _, _ := strings.Cut(strings.TrimSpace(e.Description), "\n")
	if sentence, _, more := strings.Cut(line, ". "); more {
		line = sentence + "."
	}
	if letters := []rune(line); len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return line
}

// Catalog is the tools at one moment. It never changes, so users may cache by its address.
type Catalog struct {
	// Servers and Tools are sorted by server, so that the order of connecting does not change the prompt.
	Servers []Server
	Tools   []*Entry
	// OfSkills are the tools with a Skill, which are not among Tools.
	OfSkills []*Entry
	byName   map[string]*Entry
}

func newCatalog(servers map[string]Server) *Catalog {
	catalog := &Catalog{byName: map[string]*Entry{}}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		server := servers[name]
		catalog.Servers = append(catalog.Servers, server)
		for _, tool := range server.Tools {
			entry := &Entry{Tool: tool, Server: name, FullName: name + "." + tool.Name}
			if !server.offers(entry) || catalog.byName[entry.FullName] != nil {
				continue
			}
			if catalog.byName[entry.FullName] = entry; tool.Skill != "" {
				catalog.OfSkills = append(catalog.OfSkills, entry)
			} else {
				catalog.Tools = append(catalog.Tools, entry)
			}
		}
	}
	return catalog
}

func (s Server) offers(tool *Entry) bool {
	listed := func(globs []string) bool { return MatchAny(globs, tool.Name) || MatchAny(globs, tool.FullName) }
	return !listed(s.Denied) && (len(s.Allowed) == 0 || listed(s.Allowed))
}

// Find returns the tool "server.tool", or nil.
func (c *Catalog) Find(name string) *Entry {
	return c.byName[name]
}

// missing explains why there is no such tool.
func (c *Catalog) missing(name string) error {
	var servers []string
	for _, server := range c.Servers {
		servers = append(servers, server.Name)
		tool, ok := strings.CutPrefix(name, server.Name+".")
		if !ok {
			continue
		}
		if server.Err != nil {
			return notSentError{fmt.Errorf("%s is unavailable: %w", name, server.Err)}
		}
		if slices.ContainsFunc(server.Tools, func(t Tool) bool { return t.Name == tool }) {
			return &Refusal{Tool: name, Reason: "the server's allowed_tools or denied_tools hide it"}
		}
		var offered []string
		for _, entry := range c.Tools {
			if entry.Server == server.Name {
				offered = append(offered, entry.Name)
			}
		}
		return notSentError{fmt.Errorf("there is no tool %s; %s has: %s", name, server.Name, strings.Join(offered, ", "))}
	}
	return notSentError{fmt.Errorf("there is no tool %s; a tool is named server.tool, and the servers are: %s", name, strings.Join(servers, ", "))}
}
