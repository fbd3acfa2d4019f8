package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
)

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
	"allowed_tools": {"include", "includeTools", "allowedTools", "enabled_tools"},
	"denied_tools":  {"exclude", "excludeTools", "disabledTools", "disabled_tools"},
	"enabled":       {"isActive"}, "stateful": nil, "defer": nil, "events": nil, "repair_command": nil,
	"timeout": {"startup_timeout_sec"}, "invoke_timeout": {"tool_timeout_sec"}, "sse_read_timeout": nil, "repair_timeout": nil,
}

// importServer translates a server. The keys that have no meaning here are ignored, and become the entry's Comments.
// An error completes the sentence "The server …".
func (c *Config) importServer(server foreignServer, variables *foreignVariables) (entry Entry, ignored []string, err error) {
	f, err := readForeign(server.json, variables)
	if err != nil {
		return Entry{}, nil, err
	}
	entry = Entry{Keys: map[string]any{"name": cmp.Or(server.name, scalarText(f["name"]))}}
	if f["name"] == entry.Keys["name"] {
		delete(f, "name")
	}
	isProgram, err := f.importEndpoint(entry.Keys, c.QuoteProgram)
	if err != nil {
		return Entry{}, nil, err
	}
	if isProgram && (f["cwd"] != nil || variables.inProject) { // clients start a project's servers in its folder
		entry.Keys["cwd"] = variables.path(f.text("cwd"))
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
	ignored = sortedKeys(f)
	for _, key := range ignored {
		value, _ := json.Marshal(f[key]) // it came from JSON
		entry.Comments = append(entry.Comments, fmt.Sprintf("%s has no meaning here; it was %s", key, value))
	}
	return entry, ignored, nil
}

// readForeign brings the clients' dialects into one, with the config's variables.
func readForeign(encoded []byte, variables *foreignVariables) (f foreign, err error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if decoder.Decode(&f) != nil || f == nil {
		return nil, errors.New(`must be an object with "command" or "url"`)
	}
	if err := f.fromZed(); err != nil {
		return nil, err
	}
	if list, ok := f["enabled_tools"].([]any); ok && len(list) == 0 { // here an empty list would allow all
		f["enabled"] = false
	}
	maps.DeleteFunc(f, func(_ string, value any) bool {
		return value == nil || slices.Contains([]string{"", "[]", "map[]"}, fmt.Sprint(value))
	})
	for _, key := range []string{"command", "args", "cwd", "env", "environment", "envFile", "url", "serverUrl", "httpUrl", "baseUrl", "headers", "oauth", "auth"} {
		if value := f[key]; value != nil {
			if key != "oauth" && key != "auth" && isNested(value) {
				return nil, fmt.Errorf("has an object or a list inside %q, where only text can stand", key)
			}
			f[key] = variables.rewrite(splitLine(key, value))
		}
	}
	f.fromCodex(variables)
	err = f.fromEnvFile(variables)
	return f, cmp.Or(variables.err, err)
}

// splitLine makes a list of a command line, so that a folder with spaces that fills in a variable stays in its word.
func splitLine(key string, value any) any {
	if _, isText := value.(string); !isText || key != "command" && key != "args" {
		return value
	}
	var list []any
	for _, word := range importWords(value, key == "command") {
		list = append(list, word)
	}
	if len(list) == 1 && key == "command" { // it may yet turn out to be a program with arguments
		return value
	}
	return list
}

// isNested reports whether a list or an object holds another.
func isNested(value any) bool {
	items, _ := value.([]any)
	if table, ok := value.(map[string]any); ok {
		items = slices.Collect(maps.Values(table))
	}
	return slices.ContainsFunc(items, isContainer)
}

func isContainer(value any) bool {
	_, isList := value.([]any)
	_, isTable := value.(map[string]any)
	return isList || isTable
}

func (f foreign) importEndpoint(keys map[string]any, quote func(program string) string) (isProgram bool, err error) {
	transport := strings.ToLower(cmp.Or(f.text("transport", "transportType"), f.text("type")))
	if f["command"] == nil || transport != "" && transport != "stdio" && transport != "local" && f["url"] != nil {
		address := strings.TrimSpace(f.text("url", "serverUrl", "httpUrl", "baseUrl"))
		switch {
		case address == "":
			return false, errors.New(`has neither "command" nor "url"`)
		case !strings.Contains(address, "://") && !strings.HasPrefix(address, "${"):
			return false, errors.New(`has a "url" that does not begin with http:// or https://`)
		case transport == "sse":
			keys["endpoint"] = "sse " + quote(address)
		case strings.HasPrefix(transport, "w") && strings.HasPrefix(address, "http"):
			keys["endpoint"] = quote("ws" + strings.TrimPrefix(address, "http"))
		default:
			keys["endpoint"] = quote(address)
		}
		return false, nil
	}
	for _, key := range []string{"command", "args"} {
		if _, isTable := f[key].(map[string]any); isTable {
			return false, fmt.Errorf("has an object as its %q, which must be text or a list", key)
		}
	}
	words := slices.Concat(importWords(f.take("command"), true), importWords(f.take("args"), false))
	if len(words) == 0 {
		return false, errors.New(`has an empty "command"`)
	}
	for _, word := range words {
		if isMangledPath(word) {
			return false, fmt.Errorf(`has a Windows path, %q, whose backslashes were read as escapes: write each twice`, word)
		}
	}
	keys["endpoint"] = quote(words[0])
	if len(words) > 1 {
		keys["args"] = words[1:]
	}
	return true, nil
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
	name := "oauth"
	if f[name] == nil {
		name = "auth" // Cursor's
	}
	given, ok := f[name].(map[string]any)
	if !ok {
		return
	}
	oauth := map[string]any{}
	for key, spelling := range map[string]string{"client_id": "clientId", "client_secret": "clientSecret"} {
		if text := foreign(given).text(key, spelling, strings.ToUpper(key)); text != "" {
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
		delete(f, name)
	}
}
