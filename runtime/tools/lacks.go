package tools

import (
	"maps"
	"slices"
	"strings"
)

// Lacks returns the error that a call of a tool would get because there is no such tool. It is nil also where that
// cannot be told, as of a server that is starting or not working. It does not wait.
func (h *Hub) Lacks(name string) error {
	h.mu.Lock()
	unknown := slices.Collect(maps.Keys(h.starting))
	h.mu.Unlock()
	catalog := h.Catalog()
	for _, server := range catalog.Servers {
		if server.Err != nil {
			unknown = append(unknown, server.Name)
		}
	}
	if catalog.Find(name) != nil || slices.ContainsFunc(unknown, func(server string) bool { return strings.HasPrefix(name, server+".") }) {
		return nil
	}
	return catalog.missing(name)
}
