package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// foreignVariablePattern matches ${…}, and opencode's {env:…} and {file:…}.
var foreignVariablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^{}]*\}|\{(?:env|file):[^{}]*\}`) })

// foreignVariables puts the variables of one imported server into the config's own form.
type foreignVariables struct {
	// workspace is the folder that the client would have open, and inProject whether the file belongs to that.
	workspace, fileDir string
	inProject          bool
	defaults           map[string]string

	err error
}

// rewrite translates every string in a value from JSON.
func (v *foreignVariables) rewrite(value any) any {
	switch value := value.(type) {
	case string:
		return foreignVariablePattern().ReplaceAllStringFunc(value, v.translate)
	case []any:
		for i := range value {
			value[i] = v.rewrite(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = v.rewrite(value[key])
		}
	}
	return value
}

func (v *foreignVariables) translate(reference string) string {
	kind, name, _ := strings.Cut(strings.Trim(reference, "${}"), ":")
	switch kind {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		if name == "" || name[0] == '-' || name == filepath.Base(v.workspace) {
			return v.workspace
		}
	case "workspaceFolderBasename":
		return filepath.Base(v.workspace)
	case "CLAUDE_PLUGIN_ROOT":
		return v.fileDir
	case "userHome":
		return ExpandHome("~")
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "env":
		if reference[0] == '$' && variablePattern().MatchString(reference) {
			return reference
		}
		return v.reference(name, "")
	case "input": // the prefix keeps an id such as "path" or "user" from meaning the system's variable
		return v.reference("INPUT_"+strings.ToUpper(regexp.MustCompile(`\W`).ReplaceAllString(name, "_")), v.defaults[name])
	case "file", "config", "command":
	default:
		return reference
	}
	v.err = cmp.Or(v.err, fmt.Errorf("uses %s, which only its own client can fill in: write the value there, or ${NAME} for a variable of .env", reference))
	return reference
}

// reference returns ${name}, with a default unless that is "".
func (v *foreignVariables) reference(name, fallback string) string {
	if fallback != "" && !strings.Contains(fallback, "}") {
		name += ":-" + fallback
	}
	reference := "${" + name + "}"
	if variablePattern().FindString(reference) != reference {
		v.err = cmp.Or(v.err, errors.New("names a variable in a way that is not valid here: use letters, digits and _"))
	}
	return reference
}

// path makes a path of the client's absolute. One that starts with ~ or a variable is left to the config.
func (v *foreignVariables) path(path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") || strings.Contains(path, `:\`) {
		return path
	}
	return filepath.Join(v.workspace, path)
}
