package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)
})

// expandVariables replaces ${VAR}, ${env:VAR} and ${VAR:-default}. An unset one stays as written, and is returned.
func (d *decoder) expandVariables(text string) (expanded string, unset []string) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	expanded = variablePattern().ReplaceAllStringFunc(text, func(reference string) string {
		match := variablePattern().FindStringSubmatch(reference)
		value, isSet := d.envFile.lookup(match[1])
		d.variables = append(d.variables, match[1])
		if !isSet && d.err == nil {
			d.err = d.envFile.fault // the value may be in the part that could not be read
		}
		switch {
		case value == "" && match[2] != "":
			return strings.TrimPrefix(match[2], ":-")
		case !isSet:
			unset = append(unset, match[1])
			return reference
		}
		return value
	})
	return expanded, unset
}

// unsetVariable is a fault that counts only for a command that uses its section.
type unsetVariable struct {
	name   string
	at     keyPath
	source *source
}

// Sections are the config's top-level keys.
var Sections = []string{"agent", "llm", "models", "transcription", "prompt", "terminals", "mcp", "approval", "plugins", "policy", "webhooks"}

// Require fails if one of these Sections names an environment variable that is not set. Disabled entries do not count.
func (c *Config) Require(sections ...string) error {
	for _, variable := range c.unset {
		if slices.Contains(sections, variable.at[0]) {
			return variable.source.errorAt(variable.at, fmt.Sprintf(
				"%s needs the environment variable %s: set it, put it in .env beside the config, or write ${%[2]s:-default}", variable.at, variable.name))
		}
	}
	return nil
}

var (
	baseEnvNames = []string{
		"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
		"TMPDIR", "TEMP", "TMP", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_AUTH_SOCK",
		// Windows
		"ALLUSERSPROFILE", "APPDATA", "COMPUTERNAME", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA",
		"NUMBER_OF_PROCESSORS", "OS", "PATHEXT", "PROGRAMDATA", "PROGRAMW6432", "PSMODULEPATH", "PUBLIC",
		"SYSTEMDRIVE", "SYSTEMROOT", "USERDOMAIN", "USERNAME", "USERPROFILE", "WINDIR",
	}
	baseEnvPrefixes = []string{"LC_", "XDG_", "PROCESSOR_", "PROGRAMFILES", "COMMONPROGRAM"}
)

// BaseEnv returns the part of this process's environment that a child needs and that holds no secrets.
func BaseEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !isBaseVariable(name)
	})
}

func isBaseVariable(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(baseEnvNames, name) || slices.ContainsFunc(baseEnvPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
