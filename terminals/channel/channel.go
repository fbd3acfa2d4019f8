// Package channel is what the chat platforms share: who is heard, pairing, storing a message before it is
// acknowledged, attachments, and delivering messages in parts. A platform adds only its protocol.
package channel

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

// Platform is one vendor's protocol. Its errors may be a *Failure, and hold no secret.
type Platform interface {
	// Listen passes what arrives to Channel.Take, until its connection or ctx ends.
	Listen(ctx context.Context) error
	// Send delivers one message, and returns the platform's id for it if there is one.
	Send(ctx context.Context, message Outgoing) (id string, err error)
	Download(ctx context.Context, media Media) ([]byte, error)
	// Probe tries the credentials without taking any message, and says what it found.
	Probe(ctx context.Context) (string, error)
	// TextLimit is the length of one message, in UTF-16 units.
	TextLimit() int
}

// Options are what a Channel works with.
type Options struct {
	Spec
	// Version is the binary's, which a platform may be told.
	Version string
	// Service is not used by New, nor by Platform.Probe.
	Service *chat.Service
	// Attachments returns the folder for incoming files.
	Attachments func() string
	// Documents reads the HTML that a message may be written in.
	Documents *documents.Reader
}

// Channel is one account on a platform. Its chats are "NAME:USER" and "NAME:group:GROUP", and either
// followed by ":thread:THREAD".
type Channel struct {
	Options
	Platform Platform

	settings atomic.Pointer[Settings]
	// paired is the owner that pairing has named, as last read from the store.
	paired atomic.Pointer[string]
	// taken counts the new messages, which show that a connection worked.
	taken atomic.Int64
	// problem is why it is not listening, while it waits to try again.
	problem atomic.Pointer[error]
	// asked holds, by chat, the request for approval that was the last thing sent there.
	asked sync.Map
	// endedDrafts holds, by chat, the draft that is being taken away.
	endedDrafts sync.Map
	// downloads has a slot for each file that may be in memory at once.
	downloads chan struct{}
}

// New returns a channel with its platform. It opens nothing.
func New(options Options) *Channel {
	const downloadsAtOnce = 8
	c := &Channel{Options: options, downloads: make(chan struct{}, downloadsAtOnce)}
	c.settings.Store(new(options.Settings()))
	c.paired.Store(new(""))
	c.Platform = options.Type.New(c)
	return c
}

// Settings are the channel's keys as they are now.
func (c *Channel) Settings() Settings { return *c.settings.Load() }

// Refresh takes over the keys of the config in force, if the platform's login can be renewed. A channel that the config
// no longer has keeps its own.
func (c *Channel) Refresh() {
	if c.Type.LoginKey == "" {
		return
	}
	specs, _ := Types{c.Type}.Specs(c.Service.Config.Get())
	for _, spec := range specs {
		if spec.Name == c.Name && spec.Check() == nil {
			c.settings.Store(new(spec.Settings()))
		}
	}
}

// Attach makes the channel one of the outbox's ways to people.
func (c *Channel) Attach(ctx context.Context) error {
	_, err := c.StoredOwner(ctx)
	c.Service.Outbox.Attach(outbox.Terminal{Name: c.Name, Autopilot: c.Autopilot, OwnerChat: c.ownerChat, Deliver: c.deliver})
	return err
}

// Owner returns the owner's id on the platform, or "" while there is none.
func (c *Channel) Owner() string {
	if named := c.Settings().OwnerID; named != "" {
		return named
	}
	return *c.paired.Load()
}

// StoredOwner is Owner after a look at the store, where another process may have put one.
func (c *Channel) StoredOwner(ctx context.Context) (string, error) {
	c.Refresh()
	return c.readOwner(ctx)
}

func (c *Channel) readOwner(ctx context.Context) (string, error) {
	if c.Owner() == "" {
		paired, err := c.Service.Store.Setting(ctx, stateName(c.account(), ownerState))
		if err != nil {
			return "", err
		}
		c.paired.Store(&paired)
	}
	return c.Owner(), nil
}

func (c *Channel) ownerChat() string {
	if owner := c.Owner(); owner != "" {
		return c.chatName(Address{ID: owner})
	}
	return ""
}

func (c *Channel) account() string { return c.Settings().Account }

// Address is a user or a group, by the platform's id.
type Address struct {
	ID    string
	Group bool
	// Thread, if set, is a thread or topic there, which is a chat of its own.
	Thread string `json:",omitempty"`
}

const (
	groupPrefix = "group:"
	threadInfix = ":thread:"
)

func (c *Channel) chatName(address Address) string {
	if address.Thread != "" {
		address.ID += threadInfix + address.Thread
	}
	if address.Group {
		return c.Name + ":" + groupPrefix + address.ID
	}
	return c.Name + ":" + address.ID
}

func addressOf(chatName string) (address Address) {
	_, id, _ := strings.Cut(chatName, ":")
	id, address.Thread, _ = strings.Cut(id, threadInfix)
	address.ID, address.Group = strings.CutPrefix(id, groupPrefix)
	return address
}

// ThreadOf returns the thread in a chat's name, or "".
func ThreadOf(chatName string) string { return addressOf(chatName).Thread }

// State belongs to the account, so that another account under the same name starts afresh.
func stateName(account, key string) string { return "channel/" + account + "/" + key }

// State reads what was stored under a key into value.
func (c *Channel) State(ctx context.Context, key string, value any) error {
	stored, err := c.Service.Store.Setting(ctx, stateName(c.account(), key))
	if err != nil {
		return err
	}
	return store.JSON(stored).Decode(value)
}

// SetState stores a value under a key.
func (c *Channel) SetState(ctx context.Context, key string, value any) error {
	return c.Service.Store.SetSetting(ctx, stateName(c.account(), key), string(store.Encode(value)))
}

// Language returns the one in which the agent itself speaks in a chat.
func (c *Channel) Language(to Address) i18n.Language {
	return c.Service.Outbox.Language(c.chatName(to))
}
