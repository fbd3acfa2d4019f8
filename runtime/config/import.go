package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// maxContainers bounds the nesting, on which the parser sets no limit.
const maxContainers = 50_000

// ParseImport reads the mcpServers JSON that other clients use and that READMEs show, in its order. Errors call the
// text name. A key with no meaning here becomes one of its entry's Comments.
func (c *Config) ParseImport(name, text string) ([]Entry, error) {
	if strings.Count(text, "{")+strings.Count(text, "[") > maxContainers {
		return nil, &Error{File: name, Message: fmt.Sprintf("it has over %d objects and lists: import only its mcpServers", maxContainers)}
	}
	root, err := hujson.Parse([]byte(completeJSON(cmp.Or(strings.TrimRight(text, " \r\n"), "{}"))))
	if err != nil {
		return nil, &Error{File: name, Message: explainJSON(err, text)}
	}
	root.Standardize()
	servers := findServers(root)
	if len(servers) == 0 {
		return nil, &Error{File: name, Message: `there are no servers in it: expected {"mcpServers": {"NAME": {"command": …}}}, or "url" in place of "command"`}
	}
	var entries []Entry
	for _, member := range servers {
		serverName := member.Name.Value.(hujson.Literal).String()
		entry, err := c.importServer(serverName, member.Value.Pack())
		if err != nil {
			return nil, &Error{File: name, Message: fmt.Sprintf("the server %q %v", serverName, err)}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// completeJSON mends what copying from a page leaves: a code fence, and members without the braces around them.
func completeJSON(text string) string {
	lines := strings.Split(text, "\n")
	first := ""
	for i, line := range lines {
		line = strings.TrimSpace(line) // this takes no-break spaces too
		if strings.HasPrefix(line, "```") {
			line = ""
		}
		if lines[i] = line; first == "" && !strings.HasPrefix(line, "//") {
			first = line
		}
	}
	text = strings.Join(lines, "\n") + "\n"
	if strings.HasPrefix(first, `"`) {
		return "{" + text + "}"
	}
	return text
}

func explainJSON(err error, text string) string {
	where, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ",") // the rest may quote a key
	message := where + " is not valid JSON"
	switch {
	case strings.Contains(err.Error(), "literal") && strings.Contains(err.Error(), `\`):
		return message + `: write each backslash of a Windows path twice, as in "C:\\tools"`
	case strings.ContainsAny(text, "“”"):
		return message + ": use straight quotes"
	}
	return message + ": check its quotes, commas and brackets"
}

// findServers looks under the keys that clients use, and else takes the value itself for the servers, or for one.
func findServers(value hujson.Value) []hujson.ObjectMember {
	for _, pointer := range []string{"/mcpServers", "/mcp.servers", "/mcp", "/servers", "/context_servers"} {
		if inner := value.Find(pointer); inner != nil && !isServer(*inner) {
			if object, ok := inner.Value.(*hujson.Object); ok && pointer != "/mcp" {
				return object.Members
			}
			return findServers(*inner)
		}
	}
	if isServer(value) {
		return []hujson.ObjectMember{{Name: hujson.Value{Value: hujson.String("")}, Value: value}}
	}
	object, ok := value.Value.(*hujson.Object)
	if !ok || !slices.ContainsFunc(object.Members, func(member hujson.ObjectMember) bool { return isServer(member.Value) }) {
		return nil
	}
	return object.Members
}

func isServer(value hujson.Value) bool {
	return slices.ContainsFunc([]string{"/command", "/url", "/serverUrl", "/httpUrl"}, func(pointer string) bool {
		found := value.Find(pointer)
		return found != nil && found.Value.Kind() != '{'
	})
}
