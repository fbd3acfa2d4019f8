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
	"allowed_tools": {"include", "includeTools", "allowedTools"}, "denied_tools": {"exclude", "excludeTools", "disabledTools"},
	"enabled": {"isActive"}, "stateful": nil, "defer": nil, "events": nil, "repair_command": nil,
	"timeout": nil, "sse_read_timeout": nil, "invoke_timeout": nil, "repair_timeout": nil,
}

func (c *Config) importServer(name string, encoded []byte) (Entry, error) {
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
	if err := f.importEndpoint(entry.Keys, c.QuoteProgram); err != nil {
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

func (f foreign) importEndpoint(keys map[string]any, quote func(program string) string) error {
	transport := strings.ToLower(cmp.Or(f.text("transport", "transportType"), f.text("type")))
	if f["command"] == nil || transport != "" && transport != "stdio" && transport != "local" && f["url"] != nil {
		address := strings.TrimSpace(f.text("url", "serverUrl", "httpUrl", "baseUrl"))
		switch {
		case address == "":
			return errors.New(`has neither "command" nor "url"`)
		case !strings.Contains(address, "://") && !strings.HasPrefix(address, "${"):
			return errors.New(`has a "url" that does not begin with http:// or https://`)
		case transport == "sse":
			keys["endpoint"] = "sse " + quote(address)
		case strings.HasPrefix(transport, "w") && strings.HasPrefix(address, "http"):
			keys["endpoint"] = quote("ws" + strings.TrimPrefix(address, "http"))
		default:
			keys["endpoint"] = quote(address)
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
	keys["endpoint"] = quote(words[0])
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
