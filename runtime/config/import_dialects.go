package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// table returns the table under the first of these keys, which is moved to the first, and made if there is none.
func (f foreign) table(keys ...string) map[string]any {
	table, ok := f.take(keys...).(map[string]any)
	if !ok {
		table = map[string]any{}
	}
	f[keys[0]] = table
	return table
}

// fromZed lifts the older {"command": {"path", "args", "env"}}, and refuses a server that an extension provides.
func (f foreign) fromZed() error {
	if nested, ok := f["command"].(map[string]any); ok {
		f["command"] = foreign(nested).take("path")
		maps.Copy(f, nested)
	}
	source := f["source"]
	if source == "custom" {
		delete(f, "source")
	}
	if f["command"] == nil && f["url"] == nil && (source == "extension" || f["settings"] != nil) {
		return errors.New("is provided by an extension of Zed: add the server's own command with `mcp-agent mcp add`")
	}
	return nil
}

// fromCodex turns the keys that name variables into references to them.
func (f foreign) fromCodex(variables *foreignVariables) {
	if name := f.text("bearer_token_env_var"); name != "" {
		f["bearer_token"] = variables.reference(name, "")
	}
	if token := f.text("bearer_token"); token != "" {
		f.table("headers", "http_headers")["Authorization"] = "Bearer " + token
	}
	byHeader, _ := f.take("env_http_headers").(map[string]any)
	for header, name := range byHeader {
		f.table("headers", "http_headers")[header] = variables.reference(scalarText(name), "")
	}
	passed, _ := f.take("env_vars").([]any)
	for _, name := range passed {
		if described, ok := name.(map[string]any); ok {
			name = described["name"]
		}
		f.pass(scalarText(name), variables)
	}
	if number, ok := f.take("startup_timeout_ms").(json.Number); ok {
		f["startup_timeout_sec"] = number.String() + "ms"
	}
	if scopes := f.take("scopes"); scopes != nil {
		f.table("oauth")["scopes"] = scopes
	}
}

// fromEnvFile passes on the variables that VS Code's or Cursor's envFile names. Their values stay out of the config.
func (f foreign) fromEnvFile(variables *foreignVariables) error {
	given := f.text("envFile")
	if given == "" {
		return nil
	}
	path := ExpandHome(variables.path(given))
	file := envFile{}.overlaidWith(path)
	if file.values == nil {
		return fmt.Errorf("has an envFile, %s, that is missing or not valid: put its variables under \"env\"", path)
	}
	for _, name := range slices.Sorted(maps.Keys(file.values)) {
		f.pass(name, variables)
	}
	return nil
}

// pass gives the server a variable of the agent's, unless it has a value of its own.
func (f foreign) pass(name string, variables *foreignVariables) {
	if env := f.table("env", "environment"); env[name] == nil {
		env[name] = variables.reference(name, "")
	}
}
