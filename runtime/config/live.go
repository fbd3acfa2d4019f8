package config

import (
	"slices"
	"sync/atomic"
)

// Live is the config in force. A part that outlives an edit holds this, and calls Get at each use. It is safe for
// concurrent use, with one goroutine at a time calling Set.
type Live struct {
	config  atomic.Pointer[Config]
	secrets atomic.Pointer[[]string]
}

// NewLive puts c in force.
func NewLive(c *Config) *Live {
	l := &Live{}
	l.secrets.Store(new([]string))
	l.Set(c)
	return l
}

// Get returns the config in force, which must not be changed. Its address differs after each Set.
func (l *Live) Get() *Config { return l.config.Load() }

// Set puts c in force.
func (l *Live) Set(c *Config) {
	all := slices.Clone(l.Secrets())
	for _, secret := range c.Secrets() {
		all = append(append(all, secret), encodedForms(secret)...)
	}
	l.secrets.Store(new(secrets(all).sorted()))
	l.config.Store(c)
}

// Secrets returns those of every config that has been in force, with their encoded forms, longest first: a call that
// began under an earlier one may still quote its key. The list must not be changed.
func (l *Live) Secrets() []string { return *l.secrets.Load() }
