package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
)

// maxContainers bounds the nesting, on which the parser sets no limit.
const maxContainers = 50_000

// importDocument is what another client's file says of servers.
type importDocument struct {
	servers []foreignServer
	// inputs has the defaults of VS Code's ${input:ID}.
	inputs map[string]string
}

type foreignServer struct {
	name string
	// project is the folder for which Claude Code keeps it, if it is not for all.
	project string
	json    []byte
}

// parseImport finds the servers in JSON, with or without comments, or in Codex's TOML. Errors call the text name.
func parseImport(name, text string) (document importDocument, err error) {
	switch {
	case strings.Count(text, "{")+strings.Count(text, "[") > maxContainers:
		err = fmt.Errorf("it has over %d objects and lists: import only its mcpServers", maxContainers)
	case strings.HasSuffix(name, ".toml") || regexp.MustCompile(`(?m)^[\s\p{Zs}]*(\[\s*)?mcp_servers\s*[.=\]]`).MatchString(text):
		document, err = parseCodex(text)
	default:
		document, err = parseImportJSON(text)
	}
	if err == nil && len(document.servers) == 0 {
		err = errors.New(`there are no servers in it: expected {"mcpServers": {"NAME": {"command": …}}}, "url" in place of "command", or [mcp_servers.NAME]`)
	}
	if err != nil {
		return document, &Error{File: name, Message: err.Error()}
	}
	return document, nil
}

func parseCodex(text string) (document importDocument, err error) {
	var file struct {
		Servers map[string]any `toml:"mcp_servers"`
	}
	keys, err := toml.Decode(text, &file)
	if err != nil { // only then, since the indentation inside a string of several lines counts
		keys, err = toml.Decode(strings.Join(pastedLines(text), "\n"), &file)
	}
	if fault, ok := errors.AsType[toml.ParseError](err); ok { // its message may quote a key
		return document, fmt.Errorf("line %d is not valid TOML: check its quotes and brackets, and put a Windows path in single quotes", fault.Position.Line)
	} else if err != nil {
		return document, errors.New("mcp_servers must be a table, as in [mcp_servers.NAME]")
	}
	for _, key := range keys.Keys() {
		if len(key) > 1 && key[0] == "mcp_servers" && file.Servers[key[1]] != nil {
			encoded, _ := json.Marshal(file.Servers[key[1]]) // nan and inf leave nothing, which is refused as no object
			document.servers = append(document.servers, foreignServer{name: key[1], json: encoded})
			delete(file.Servers, key[1])
		}
	}
	return document, nil
}

func parseImportJSON(text string) (document importDocument, err error) {
	root, err := hujson.Parse([]byte(completeJSON(cmp.Or(strings.TrimRight(text, " \r\n"), "{}"))))
	if err != nil {
		return document, errors.New(explainJSON(err, text))
	}
	root.Standardize()
	add := func(servers []hujson.ObjectMember, project string) {
		for _, server := range servers {
			document.servers = append(document.servers, foreignServer{memberName(server), project, server.Value.Pack()})
		}
	}
	add(findServers(root), "")
	for _, project := range members(root.Find("/projects")) {
		add(members(project.Value.Find("/mcpServers")), memberName(project))
	}
	document.inputs = map[string]string{}
	for _, pointer := range []string{"/inputs", "/mcp/inputs", "/settings/mcp/inputs"} {
		var inputs []struct{ ID, Default string }
		if list := root.Find(pointer); list != nil {
			_ = json.Unmarshal(list.Pack(), &inputs) // an odd one has no default
		}
		for _, input := range inputs {
			document.inputs[input.ID] = input.Default
		}
	}
	return document, nil
}

func members(value *hujson.Value) []hujson.ObjectMember {
	if value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

func memberName(member hujson.ObjectMember) string {
	return member.Name.Value.(hujson.Literal).String()
}

// pastedLines takes off what copying from a page leaves: a code fence, and indentation by no-break spaces.
func pastedLines(text string) []string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		if lines[i] = strings.TrimSpace(line); strings.HasPrefix(lines[i], "```") {
			lines[i] = ""
		}
	}
	return lines
}

// completeJSON also puts braces around members that were copied without them.
func completeJSON(text string) string {
	lines := pastedLines(text)
	text = strings.Join(lines, "\n") + "\n"
	first := slices.IndexFunc(lines, func(line string) bool { return line != "" && !strings.HasPrefix(line, "//") })
	if first >= 0 && strings.HasPrefix(lines[first], `"`) {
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
	for _, pointer := range []string{
		"/mcpServers", "/mcp.servers", "/mcp/servers", "/mcp/mcpServers", "/mcp", "/servers", "/context_servers", "/mcp_servers",
		"/settings/mcp/servers", "/customizations/vscode/mcp/servers",
	} {
		if inner := value.Find(pointer); inner != nil && !isServer(*inner) {
			return members(inner)
		}
	}
	if isServer(value) {
		return []hujson.ObjectMember{{Name: hujson.Value{Value: hujson.String("")}, Value: value}}
	}
	if !slices.ContainsFunc(members(&value), func(member hujson.ObjectMember) bool { return isServer(member.Value) }) {
		return nil
	}
	return members(&value)
}

func isServer(value hujson.Value) bool {
	return slices.ContainsFunc([]string{"/command", "/command/path", "/url", "/serverUrl", "/httpUrl"}, func(pointer string) bool {
		found := value.Find(pointer)
		return found != nil && found.Value.Kind() != '{'
	})
}
