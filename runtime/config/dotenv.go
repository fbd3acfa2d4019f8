package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"mcp-agent/runtime/i18n"
)

// EnvFileName is the file beside a config that fills the variables which the environment lacks.
const EnvFileName = ".env"

// EnvFile returns the path of the agent's .env. It need not exist.
func (c *Config) EnvFile() string { return filepath.Join(c.Dir, EnvFileName) }

// envFile is what a .env holds. Its values never enter the process's environment.
type envFile struct {
	values map[string]string
	// fault counts only once a variable is looked for, since the file may be another program's.
	fault *Error
}

// overlaidWith returns e with the values of the file at path on top.
func (e envFile) overlaidWith(path string) envFile {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() { // such as Python's folder
		return e
	}
	text, err := ReadText(path)
	if err != nil {
		return envFile{e.values, &Error{Message: "cannot read the variables: " + err.Error()}}
	}
	values, badLine := parseEnv(text)
	if badLine != 0 {
		return envFile{e.values, &Error{File: path, Line: badLine, Message: "write NAME=value, close each quote, and begin a comment with #"}}
	}
	merged := map[string]string{}
	maps.Copy(merged, e.values)
	maps.Copy(merged, values)
	return envFile{merged, e.fault}
}

// parseEnv returns the values, or the line at which a bad statement begins. It parses one statement at a time, since
// the parser's errors have no line, and quote the secrets that follow.
func parseEnv(text string) (values map[string]string, badLine int) {
	const longestStatement = 64 << 10
	// The parser would drop the end of a password such as pa$5WORD, so it never sees a dollar.
	const dollar = "\uFDD0" // a noncharacter, which no text holds
	values = map[string]string{}
	statement, number := "", 0
	for line := range strings.Lines(strings.NewReplacer("$", dollar, "\r\n", "\n", "\r", "\n").Replace(text)) {
		if number++; statement == "" {
			badLine = number
		}
		statement += line
		parsed, err := godotenv.Unmarshal(statement + "\n")
		if _, nameless := parsed[""]; nameless || err != nil && len(statement) > longestStatement {
			return nil, badLine
		} else if err != nil {
			continue // a quoted value may end on a later line
		}
		for name, value := range parsed {
			values[name] = strings.ReplaceAll(value, dollar, "$")
		}
		statement = ""
	}
	if statement != "" {
		return nil, badLine
	}
	return values, 0
}

// lookup returns a variable from the environment, or else from the file.
func (e envFile) lookup(name string) (value string, isSet bool) {
	if value, isSet = os.LookupEnv(name); !isSet {
		value, isSet = e.values[name]
	}
	return value, isSet
}

// Variable returns what ${name} stands for in the config, or "".
func (c *Config) Variable(name string) string {
	value, _ := c.envFile.lookup(name)
	return value
}

// EnvironmentOnly returns the variables that the config takes from this process's environment and that its .env lacks,
// apart from those of BaseEnv. A service would not have them.
func (c *Config) EnvironmentOnly() []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(c.variables))), func(name string) bool {
		_, inFile := c.envFile.values[name]
		return inFile || os.Getenv(name) == "" || isBaseVariable(name)
	})
}

// SaveVariable sets a variable in the .env at path, and leaves that file private. Its other lines stay.
func SaveVariable(path, name, value string) error {
	text, err := ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text = regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?`+regexp.QuoteMeta(name)+`[ \t]*=.*\n?`).ReplaceAllString(text, "")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	for _, written := range []string{value, "'" + value + "'"} {
		edited := text + name + "=" + written + "\n"
		if values, badLine := parseEnv(edited); badLine == 0 && values[name] == value {
			if err := os.Chmod(path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return WriteFile(path, []byte(edited))
		}
	}
	return fmt.Errorf("cannot write %s into %s: check that each line there is NAME=value, or add it by hand", name, path)
}

// ParseVariables reads text as it would a .env.
func ParseVariables(text string) (map[string]string, error) {
	values, badLine := parseEnv(text)
	if badLine != 0 {
		return nil, i18n.Errorf("line %d of the variables should read NAME=value, with each quote closed", badLine)
	}
	return values, nil
}

// Expand replaces the variables in text as the config would. One that is not set stays as it is written.
func (c *Config) Expand(text string) string {
	expanded, _ := (&decoder{envFile: c.envFile}).expandVariables(text)
	return expanded
}

// SaveSecret puts a secret into the .env, keeps that out of git, and returns the ${VARIABLE} to write in the config.
// The variable has the given name, with a number after it if that stands for something else.
func (c *Config) SaveSecret(name, secret string) (reference string, err error) {
	variable, saved := name, envFile{}.overlaidWith(c.EnvFile()) // it may have been edited since c was loaded
	// The environment wins over the .env, and another key in the .env is not ours to replace.
	for number := 2; ; number++ {
		_, inShell := os.LookupEnv(variable)
		if value, _ := saved.lookup(variable); value == secret || value == "" && !inShell {
			break
		}
		variable = fmt.Sprint(name, "_", number)
	}
	if err := keepOutOfGit(c.Dir); err != nil {
		return "", err
	}
	return "${" + variable + "}", SaveVariable(c.EnvFile(), variable, secret)
}

// keepOutOfGit adds the .env to the folder's .gitignore.
func keepOutOfGit(dir string) error {
	path := filepath.Join(dir, ".gitignore")
	text, _ := os.ReadFile(path) // there may be none
	if slices.Contains(strings.Fields(string(text)), EnvFileName) {
		return nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return WriteFile(path, append(text, EnvFileName+"\n"...))
}
