package web

import (
	"bytes"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	// shortestSecret keeps a token such as "test" from being blanked out of every word.
	shortestSecret = 8
	// telltaleBytes is how much of a secret's beginning is worth hiding, where a text is cut in the middle of one.
	telltaleBytes = 6
)

// secrets are the values that no page may get, longest first. Each is also there as JSON spells it.
type secrets []string

func jsonSpelling(text string) string {
	quoted := string(store.Encode(text))
	return quoted[1 : len(quoted)-1]
}

// hiddenSecrets are the secrets as they were while a config was in force.
type hiddenSecrets struct {
	config *config.Config
	list   secrets
}

// secrets works the list out once for each config.
func (s *Server) secrets() secrets {
	cfg := s.service.Config.Get()
	if known := s.hidden.Load(); known != nil && known.config == cfg {
		return known.list
	}
	found := append([]string{s.token, s.eventToken}, s.service.Config.Secrets()...)
	var list secrets
	for _, secret := range found {
		if len(secret) >= shortestSecret && !slices.Contains(list, secret) {
			list = append(list, slices.Compact([]string{secret, jsonSpelling(secret)})...)
		}
	}
	slices.SortStableFunc(list, func(a, b string) int { return len(b) - len(a) })
	s.hidden.Store(&hiddenSecrets{cfg, list})
	return list
}

// redact is for a text that is about to be cut or parsed, after which encode could no longer find the secrets in it.
func (s *Server) redact(text string) string { return config.Redact(text, s.secrets()) }

// redactCut is redact for a text that has been cut, or is still coming.
func (s *Server) redactCut(text string) string {
	text = s.redact(text)
	for _, secret := range s.secrets() {
		for length := min(len(secret), len(text)); length >= telltaleBytes; length-- {
			if kept, found := strings.CutSuffix(text, secret[:length]); found {
				return kept + "***"
			}
		}
	}
	return text
}

// encode returns the JSON of everything that goes to a page, with the secrets blanked out of its strings.
func (s *Server) encode(value any) []byte {
	encoded := []byte(store.Encode(value))
	if !slices.ContainsFunc(s.secrets(), func(secret string) bool { return bytes.Contains(encoded, []byte(jsonSpelling(secret))) }) {
		return encoded
	}
	var tree any
	_ = store.JSON(encoded).Decode(&tree) // it was encoded just now
	return []byte(store.Encode(s.redactTree(tree)))
}

func (s *Server) redactTree(node any) any {
	switch node := node.(type) {
	case string:
		return s.redact(node)
	case []any:
		for i, child := range node {
			node[i] = s.redactTree(child)
		}
	case map[string]any:
		for key, child := range node {
			node[key] = s.redactTree(child)
			if text, isText := child.(string); isText && node[key] != text && slices.Contains(nameKeys, key) && s.isName(text) {
				node[key] = text
			}
		}
	}
	return node
}

// nameKeys are the keys under which a page gets a name that it must send back.
var nameKeys = []string{"name", "server", "tool"}

// isName reports the name of a server, a plugin, a tool, a channel or a model's alias. The owner has to see those, even
// if the server postgres has the password postgres.
func (s *Server) isName(text string) bool {
	cfg := s.service.Config.Get()
	_, isAlias := cfg.Models[text]
	return isAlias || s.Platforms.Find(text) != nil ||
		slices.ContainsFunc(cfg.Servers, func(server config.Server) bool { return server.Name == text }) ||
		slices.ContainsFunc(s.service.Hub.Catalog().Tools, func(tool *tools.Entry) bool { return tool.Name == text || tool.FullName == text }) ||
		slices.ContainsFunc(s.Plugins.List(), func(plugin Plugin) bool { return plugin.Name == text })
}

// masks pairs each secret with a stand-in, for a text that is edited in a page and comes back.
func (s *Server) masks() (hide, restore *strings.Replacer) {
	var forth, back []string
	for _, secret := range s.secrets() {
		mask := s.mask(secret)
		forth, back = append(forth, secret, mask), append(back, mask, secret)
	}
	return strings.NewReplacer(forth...), strings.NewReplacer(back...)
}

func (s *Server) mask(secret string) string { return "***secret-" + s.derive(secret)[:6] + "***" }
