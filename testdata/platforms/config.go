package platforms

import (
	"fmt"
	"slices"
	"strings"

	"mcp-agent/testdata/harness"
)

// Configured is the part of a Platform that a config needs.
type Configured interface {
	Type() string
	Keys() map[string]string
}

// Terminal is the config's entry for the fake. more are keys and their values in turn.
func Terminal(p Configured, more ...string) string {
	lines := []string{"", "[[terminals]]", "type = " + harness.JSON(p.Type())}
	for key, value := range keysWith(p, more) {
		if value != "true" {
			value = harness.JSON(value)
		}
		lines = append(lines, key+" = "+value)
	}
	return strings.Join(lines, "\n") + "\n"
}

// Server is Terminal for the other face.
func Server(p Configured, more ...string) string {
	var args []string
	for key, value := range keysWith(p, more) {
		args = append(args, "--"+strings.ReplaceAll(key, "_", "-")+strings.TrimSuffix("="+value, "=true"))
	}
	return fmt.Sprintf("\n[[mcp.servers]]\nendpoint = %q\nargs = %s\n", p.Type(), harness.JSON(args))
}

func keysWith(p Configured, more []string) map[string]string {
	keys := p.Keys()
	for pair := range slices.Chunk(more, 2) {
		if keys[pair[0]] = pair[1]; pair[0] == "user_id" || pair[0] == "group_id" {
			keys[pair[0]] = ID(p, pair[1])
		}
	}
	return keys
}
