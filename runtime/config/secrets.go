package config

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"slices"
	"strings"
)

// minSecretLength keeps stand-ins such as "none" and "ollama" from being blanked out of every message.
const minSecretLength = 8

// keyInPathLength is the length from which a URL's user or a part of its path, if it has a digit, is taken for a key.
const keyInPathLength = 32

// Secrets returns the values to keep out of logs and errors, longest first.
func (c *Config) Secrets() []string {
	var s secrets
	s.addModel(c.LLM)
	for _, model := range c.Models {
		s.addModel(model)
	}
	if c.Transcription != nil {
		s.addModel(*c.Transcription)
	}
	for _, t := range c.Terminals {
		s = append(s, t.Token, t.EventToken)
		channel, _ := c.channels.find(t.Type)
		for _, key := range channel.SecretKeys {
			s = append(s, t.Keys[key])
		}
		for _, value := range t.Keys {
			s.addURL(value)
		}
	}
	for _, server := range c.Servers {
		s = append(s, server.Secrets()...)
	}
	for _, plugin := range c.Plugins {
		s = append(s, plugin.Secrets()...)
	}
	for _, route := range c.Webhooks {
		s = append(s, route.Secrets...)
	}
	s.addTable(c.Policy.Env)
	for name, value := range c.envFile.values {
		s.addFromEnvFile(name, value)
	}
	return s.sorted()
}

// Secrets returns the server's own values to keep out of logs and errors, longest first.
func (s Server) Secrets() []string {
	found := secrets{s.OAuth.ClientSecret}
	found.addURL(s.URL)
	found = append(found, s.variableSecrets...)
	found.addTable(s.Env)
	found.addTable(s.Headers)
	flag := ""
	for _, word := range s.Command {
		found.addNamed(flag, word)
		flag = ""
		if end := strings.IndexAny(word, "=:"); end > 0 {
			found.addNamed(word[:end], strings.TrimSpace(word[end+1:]))
		} else if strings.HasPrefix(word, "-") {
			flag = word
		}
	}
	return found.sorted()
}

// Secrets returns the plugin's own values to keep out of logs and errors, longest first.
func (p Plugin) Secrets() []string {
	found := slices.Clone(p.variableSecrets)
	found.addValue("", p.Config)
	return found.sorted()
}

// Redact blanks the secrets out of text.
func Redact(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

type secrets []string

func (s *secrets) addModel(model Model) {
	*s = append(*s, model.APIKey)
	s.addURL(model.BaseURL)
	s.addTable(model.Headers)
}

// addVariables adds the secrets among the variables that text names.
func (s *secrets) addVariables(text string, file envFile) {
	if !strings.Contains(text, "${") {
		return
	}
	for _, match := range variablePattern().FindAllStringSubmatch(text, -1) {
		s.addNamed(match[1], os.Getenv(match[1]))
		s.addFromEnvFile(match[1], file.values[match[1]])
	}
}

// addFromEnvFile adds a value whatever its name.
func (s *secrets) addFromEnvFile(name, value string) {
	*s = append(*s, value)
	s.addNamed(name, value)
}

func (s *secrets) addTable(table map[string]string) {
	for name, value := range table {
		s.addNamed(name, value)
	}
}

// addValue is addNamed for the strings of a value whose shape is the user's own.
func (s *secrets) addValue(name string, value any) {
	switch value := value.(type) {
	case string:
		s.addNamed(name, value)
	case map[string]any:
		for key, item := range value {
			s.addValue(key, item)
		}
	case []any:
		for _, item := range value {
			s.addValue(name, item)
		}
	case []map[string]any:
		for _, item := range value {
			s.addValue(name, item)
		}
	}
}

// addNamed adds a value whose name suggests a secret, and the secrets in one that is a URL.
func (s *secrets) addNamed(name, value string) {
	s.addURL(value)
	name = strings.ToLower(name)
	suggests := func(word string) bool { return strings.Contains(name, word) }
	if slices.ContainsFunc([]string{"key", "token", "secret", "pass", "auth", "cookie", "credential", "sig"}, suggests) {
		*s = append(*s, value, value[strings.LastIndex(value, " ")+1:]) // also without "Bearer "
	}
}

func (s *secrets) addURL(address string) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return
	}
	password, hasPassword := parsed.User.Password()
	if hasPassword { // it is shown as it was written, with its escapes
		_, rest, _ := strings.Cut(address, "//")
		authority := rest[:strings.IndexAny(rest+"/", "/?#")]
		_, written, _ := strings.Cut(authority[:strings.LastIndex(authority, "@")], ":")
		*s = append(*s, password, written)
	}
	for _, segment := range append(strings.Split(parsed.Path, "/"), parsed.User.Username()) {
		if len(segment) >= keyInPathLength && strings.ContainsAny(segment, "0123456789") {
			*s = append(*s, segment)
		}
	}
	for name, values := range parsed.Query() {
		s.addNamed(name, values[0])
		s.addNamed(name, url.QueryEscape(values[0]))
	}
}

func (s secrets) sorted() []string {
	s = slices.DeleteFunc(s, func(secret string) bool { return len(secret) < minSecretLength })
	slices.SortFunc(s, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(s)
}

// RedactJSON is Redact for JSON. If that breaks it, as when a secret is a number, it gives the text as a JSON string.
func RedactJSON(text string, secrets []string) string {
	redacted := Redact(text, secrets)
	if redacted == text || json.Valid([]byte(redacted)) {
		return redacted
	}
	quoted, _ := json.Marshal(redacted) // it is a string
	return string(quoted)
}

// encodedForms are the ways in which a secret stands in JSON, in an address, and inside base64, as in a Basic header.
func encodedForms(secret string) []string {
	quoted, _ := json.Marshal(secret) // it is a string
	escaped := string(quoted[1 : len(quoted)-1])
	query := url.QueryEscape(secret)
	forms := []string{escaped, strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(escaped), query, strings.ReplaceAll(query, "+", "%20")}
	const group, shortest = 3, 9 // shorter runs of base64 occur by chance
	for start := range group {
		if whole := (len(secret) - start) / group * group; whole >= shortest {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[start:start+whole])))
		}
	}
	return forms
}
