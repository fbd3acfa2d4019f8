package llm

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"mcp-agent/runtime/tools"
)

const maxNameLength = 64

// ToolName returns the name under which a model sees a tool: server__tool. Where that is not a name that providers
// take, or could be another tool's, it is mended and ends in a hash. It cannot be reversed: dispatch by table.
func ToolName(server, tool string) string {
	name := server + "__" + tool
	if validName(name) == name && strings.Index(name, "__") == len(server) {
		return name
	}
	sum := sha256.Sum256([]byte(server + "\x00" + tool))
	suffix := "_" + hex.EncodeToString(sum[:5])
	const serverLength = 20 // leaves most of the room to the tool, whose name says more
	return tools.Clip(tools.Clip(validName(server), serverLength)+"__"+validName(tool), maxNameLength-len(suffix)) + suffix
}

// validName forces name into [A-Za-z0-9_-]{1,64}.
func validName(name string) string {
	if name == "" {
		return "unnamed"
	}
	return tools.Clip(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name), maxNameLength)
}
