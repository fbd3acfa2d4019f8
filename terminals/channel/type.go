package channel

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// Type describes a chat platform: its config keys, and how to make its Platform and its tools. Each platform's package
// has one. A key is written app_id in a terminal, and --app-id in a server's arguments.
type Type struct {
	// Name is the type of its terminal, and the name of its built-in server.
	Name string
	Keys []Key
	// AccountKey names the key that identifies the account, and OwnerKey the one that has the owner's id.
	AccountKey, OwnerKey string
	// GroupKey, if any, names the key that has the group whose members are heard.
	GroupKey string
	// LoginKey, if any, names the key that a login renews. Such a channel follows edits of the config while it runs.
	LoginKey string
	// Check, if set, refuses keys that cannot work together. Its error never quotes a secret.
	Check func(keys map[string]string) error
	// New returns the protocol of a channel. It opens nothing.
	New func(*Channel) Platform
	// MoreTools, if set, returns the tools that a server has with --with-all-tools.
	MoreTools func(*Channel) []tools.Tool
}

// Key is a setting of a platform. Its value is text.
type Key struct {
	Name             string
	Required, Secret bool
	// Schemes, if set, makes it an address that has one of them.
	Schemes []string
	// Number lets the config give it with no quotes.
	Number bool
	// ToReceive makes it required of a channel that receives.
	ToReceive bool
	// Pattern, if set, is a regular expression that the value must match, and Form says in words what that takes.
	// A secret can be the AccountKey if its Pattern has a group around the part that is none.
	Pattern, Form string
}

// public returns as much of a value as may be stored and shown.
func (k Key) public(value string) string {
	if !k.Secret || k.Pattern == "" {
		return value
	}
	if match := regexp.MustCompile(k.Pattern).FindStringSubmatch(value); len(match) > 1 {
		return match[1]
	}
	return ""
}

// URLKey returns an optional key for an HTTP address, or one with any of the further schemes.
func URLKey(name string, schemes ...string) Key {
	return Key{Name: name, Schemes: append([]string{"https", "http"}, schemes...)}
}

func (k Key) flag() string { return strings.ReplaceAll(k.Name, "_", "-") }

// check refuses a value that cannot work. The error is a sentence without its subject, and never quotes the value.
func (k Key) check(value string) error {
	address, err := url.Parse(value)
	switch {
	case value == "" && k.Required:
		return errors.New("is missing; copy it from the app's page in the platform's console")
	case value != strings.TrimSpace(value):
		return errors.New("begins or ends with a space; remove that")
	case value != "" && k.Pattern != "" && !regexp.MustCompile(k.Pattern).MatchString(value):
		return errors.New("must be " + k.Form)
	case value != "" && k.Schemes != nil && (err != nil || address.Host == "" || !slices.Contains(k.Schemes, address.Scheme)):
		return fmt.Errorf("must be an address that begins with %s://", strings.Join(k.Schemes, ":// or "))
	}
	return nil
}

// Types is a table of platforms.
type Types []*Type

// Find returns the type of that name, or nil.
func (types Types) Find(name string) *Type {
	if i := slices.IndexFunc(types, func(t *Type) bool { return t.Name == name }); i >= 0 {
		return types[i]
	}
	return nil
}

// ForConfig returns what config.Load needs to know of the types.
func (types Types) ForConfig() []config.ChannelType {
	known := make([]config.ChannelType, len(types))
	for i, t := range types {
		known[i].Name = t.Name
		for _, key := range t.Keys {
			known[i].Keys = append(known[i].Keys, key.Name)
			if key.Number {
				known[i].NumberKeys = append(known[i].NumberKeys, key.Name)
			}
			if key.Secret {
				known[i].SecretKeys = append(known[i].SecretKeys, key.Name)
			}
		}
	}
	return known
}

// Settings are a channel's keys at one moment. They never change.
type Settings struct {
	Keys        map[string]string
	AllowAnyone bool
	// Account is "TYPE/ID". OwnerID and GroupID are "" unless the config names them.
	Account, OwnerID, GroupID string
}
