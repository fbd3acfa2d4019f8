package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// maxContainers bounds the nesting, on which the parser sets no limit.
const maxContainers = 50_000

// ParseImport reads the mcpServers JSON that other clients use and that READMEs show, in its order. Errors call the
// text name. A key with no meaning here becomes one of its entry's Comments.
func ParseImport(name, text string) ([]Entry, error) {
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
		entry, err := importServer(serverName, member.Value.Pack())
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

// foreign is a server in another client's words. Each key is removed as it is understood.
type foreign map[string]any

// take returns the value of the first of these keys that has one.
func (f foreign) take(keys ...string) any {
	for _, key := range keys {
		if value, ok := f[key]; ok {
			delete(f, key)
			return value
		}
	}
	return nil
}

func (f foreign) text(keys ...string) string { return scalarText(f.take(keys...)) }

func scalarText(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// importedKeys maps our keys to their other spellings.
var importedKeys = map[string][]string{
	"description": nil, "headers": {"http_headers"}, "env": {"environment"},
	"allowed_tools": {"include", "includeTools", "allowedTools"}, "denied_tools": {"exclude", "excludeTools", "disabledTools"},
	"enabled": {"isActive"}, "stateful": nil, "defer": nil, "events": nil, "repair_command": nil,
	"timeout": nil, "sse_read_timeout": nil, "invoke_timeout": nil, "repair_timeout": nil,
}

func importServer(name string, encoded []byte) (Entry, error) {
	var f foreign
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if decoder.Decode(&f) != nil {
		return Entry{}, errors.New(`must be an object with "command" or "url"`)
	}
	for key, value := range f {
		if text := fmt.Sprint(value); value == nil || text == "" || text == "[]" || text == "map[]" {
			delete(f, key)
		}
	}
	entry := Entry{Keys: map[string]any{"name": cmp.Or(name, scalarText(f["name"]))}}
	if f["name"] == entry.Keys["name"] {
		delete(f, "name")
	}
	if err := f.importEndpoint(entry.Keys); err != nil {
		return Entry{}, err
	}
	for key, spellings := range importedKeys {
		if value := f.take(append([]string{key}, spellings...)...); value != nil {
			entry.Keys[key] = importValue(key, value)
		}
	}
	if f.text("disabled") == "true" {
		entry.Keys["enabled"] = false
	}
	f.importOAuth(entry.Keys)
	for _, key := range sortedKeys(f) {
		value, _ := json.Marshal(f[key]) // it came from JSON
		entry.Comments = append(entry.Comments, fmt.Sprintf("%s has no meaning here; it was %s", key, value))
	}
	return entry, nil
}

func (f foreign) importEndpoint(keys map[string]any) error {
	transport := strings.ToLower(cmp.Or(f.text("transport", "transportType"), f.text("type")))
	if f["command"] == nil || transport != "" && transport != "stdio" && transport != "local" && f["url"] != nil {
		address := strings.TrimSpace(f.text("url", "serverUrl", "httpUrl", "baseUrl"))
		switch {
		case address == "":
			return errors.New(`has neither "command" nor "url"`)
		case !strings.Contains(address, "://") && !strings.HasPrefix(address, "${"):
			return errors.New(`has a "url" that does not begin with http:// or https://`)
		case transport == "sse":
			keys["endpoint"] = "sse " + QuoteProgram(address)
		case strings.HasPrefix(transport, "w") && strings.HasPrefix(address, "http"):
			keys["endpoint"] = QuoteProgram("ws" + strings.TrimPrefix(address, "http"))
		default:
			keys["endpoint"] = QuoteProgram(address)
		}
		return nil
	}
	words := slices.Concat(importWords(f.take("command"), true), importWords(f.take("args"), false))
	if len(words) == 0 {
		return errors.New(`has an empty "command"`)
	}
	for _, word := range words {
		if isMangledPath(word) {
			return fmt.Errorf(`has a Windows path, %q, whose backslashes were read as escapes: write each twice`, word)
		}
	}
	keys["endpoint"] = QuoteProgram(words[0])
	if len(words) > 1 {
		keys["args"] = words[1:]
	}
	return nil
}

// importWords reads a list, or a string that holds a command line. A program's path may hold spaces of its own.
func importWords(value any, isProgram bool) (words []string) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			words = append(words, scalarText(item))
		}
		return words
	}
	line := strings.TrimSpace(scalarText(value))
	words, err := splitWords(line)
	if err != nil || isMangledPath(line) || isProgram && len(words) > 1 && strings.HasPrefix(line, words[0]) &&
		strings.ContainsAny(words[0], `/\`) && !isFile(ExpandHome(words[0])) {
		return []string{line}
	}
	return words
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func importValue(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			value[name] = scalarText(item)
		}
	case json.Number:
		number, _ := value.Float64()
		if key == "timeout" && number >= 5000 {
			number /= 1000 // some clients count milliseconds, and none waits hours to connect
		}
		if number == math.Trunc(number) {
			return int64(number)
		}
		return number
	}
	return value
}

func (f foreign) importOAuth(keys map[string]any) {
	given, ok := f["oauth"].(map[string]any)
	if !ok {
		return
	}
	oauth := map[string]any{}
	for key, spelling := range map[string]string{"client_id": "clientId", "client_secret": "clientSecret"} {
		if text := foreign(given).text(key, spelling); text != "" {
			oauth[key] = text
		}
	}
	if scopes := importWords(foreign(given).take("scopes", "scope"), false); scopes != nil {
		oauth["scopes"] = scopes
	}
	if len(oauth) > 0 {
		keys["oauth"] = oauth
	}
	if len(given) == 0 {
		delete(f, "oauth")
	}
}
