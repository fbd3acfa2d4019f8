package channel

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	mostFiles = 10
	// outcomeWait is how long send_message waits to tell what became of a message.
	outcomeWait = 15 * time.Second
)

// ReadFile reads a file with the rights of the caller in ctx.
type ReadFile func(ctx context.Context, path string) ([]byte, error)

type sendArgs struct {
	Text, To string
	Files    []string
}

// SendTool returns send_message.
func (c *Channel) SendTool(read ReadFile) tools.Tool {
	tool := tools.Define(mcp.NewTool("send_message",
		mcp.WithDescription("Send text and files in "+c.Type.Name+". Your answer to a chat reaches it without this; "+
			"after a call for that chat it is not sent, so put it in text."),
		mcp.WithString("text"),
		mcp.WithString("to", mcp.Description(`"owner", a user id, group:ID or an event's chat. Default: this chat, else the owner`)),
		mcp.WithArray("files", mcp.WithStringItems(), mcp.Description("Paths"))), tools.Dangerous,
		func(ctx context.Context, args sendArgs) (tools.Result, error) { return c.sendMessage(ctx, args, read) })
	tool.Review = func(ctx context.Context, raw json.RawMessage) (tools.Review, error) {
		args, err := tools.Decode[sendArgs](raw)
		if err != nil {
			return tools.Review{}, err
		}
		chatName, err := c.resolve(ctx, args.To)
		return tools.Review{Scope: chatName, Harmless: chatName == c.ownerChat() || chatName == tools.CallerOf(ctx).Chat}, err
	}
	return tool
}

// resolve returns the name of the chat that to means.
func (c *Channel) resolve(ctx context.Context, to string) (string, error) {
	if _, err := c.StoredOwner(ctx); err != nil {
		return "", err
	}
	asking, group := tools.CallerOf(ctx).Chat, c.Settings().GroupID
	switch to = strings.TrimSpace(to); {
	case to == "" && strings.HasPrefix(asking, c.Name+":"):
		return asking, nil
	case to == "" && c.Owner() == "" && group != "":
		to = group
	case to == "" || to == "owner" || to == c.Name:
		if to = c.Owner(); to == "" {
			return "", c.errNoOwner()
		}
	}
	address := addressOf(":" + strings.TrimPrefix(to, c.Name+":"))
	address.Group = address.Group || address.ID == group
	if !IsID(address.ID) || address.Thread != "" && !IsID(address.Thread) {
		return "", fmt.Errorf(`%q is no chat of %s; to is "owner", a user's id, group:ID or an event's chat`, to, c.Name)
	}
	return c.chatName(address), nil
}

// IsID reports whether text can be a platform's id for something, and so a segment of a request's path.
func IsID(text string) bool {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.@=+'", r)
	}
	return strings.Trim(text, ".") != "" && !strings.ContainsFunc(text, odd)
}

func (c *Channel) sendMessage(ctx context.Context, args sendArgs, read ReadFile) (tools.Result, error) {
	switch {
	case strings.TrimSpace(args.Text) == "" && len(args.Files) == 0:
		return tools.Result{}, errors.New("give text, files or both")
	case len(args.Text) > run.MaxStateValue:
		return tools.Result{}, errors.New("the text is over the limit of 1 MiB; send it as a file")
	case len(args.Files) > mostFiles:
		return tools.Result{}, fmt.Errorf("a message takes at most %d files", mostFiles)
	}
	chatName, err := c.resolve(ctx, args.To)
	if err != nil {
		return tools.Result{}, err
	}
	caller := tools.CallerOf(ctx)
	message := store.OutboxMessage{Kind: store.KindReply, Chat: chatName, Text: args.Text, Run: caller.Run}
	if caller.Unattended {
		message.Kind = store.KindSend
	}
	if _, attached := c.Service.Outbox.Terminal(c.Name); !attached {
		if err := c.Attach(ctx); err != nil {
			return tools.Result{}, err
		}
	}
	if session := c.Service.Outbox.SessionOf(chatName); chatName == c.ownerChat() && session != caller.Session && args.Text != "" {
		message.Session = session // so that the owner can refer to it there
	}
	copies, err := c.copyFiles(ctx, args.Files, read)
	var id int64
	if len(copies) > 0 {
		message.Files = store.Encode(copies)
	}
	if err == nil {
		id, err = c.Service.Outbox.Post(ctx, message)
	}
	if err != nil {
		for _, path := range copies {
			_ = os.RemoveAll(filepath.Dir(path))
		}
		return tools.Result{}, err
	}
	return c.outcome(ctx, id, chatName)
}

// copyFiles keeps the files as they are now, since the message may go out much later.
func (c *Channel) copyFiles(ctx context.Context, paths []string, read ReadFile) (copies []string, err error) {
	for _, path := range paths {
		data, err := read(ctx, path)
		if err != nil {
			return copies, err
		}
		if len(data) == 0 {
			return copies, fmt.Errorf("%s is empty, and chats take no empty file", path)
		}
		copied := filepath.Join(c.Service.Config.Get().StateDir, "outbox", rand.Text(), safeName(path))
		copies = append(copies, copied)
		if err := config.WriteFile(copied, data); err != nil {
			return copies, err
		}
	}
	return copies, nil
}

// outcome waits a little for a message to go out. With no agent running, this process delivers it.
func (c *Channel) outcome(ctx context.Context, id int64, chatName string) (tools.Result, error) {
	deadline := time.Now().Add(outcomeWait)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := c.flushIfAlone(ctx, chatName); err != nil {
			return tools.Result{}, err
		}
		waiting, reason, err := c.Service.Store.DeliveryStatus(context.WithoutCancel(ctx), id)
		switch {
		case err != nil:
			return tools.Result{}, err
		case !waiting && reason == "":
			return tools.Textf("Sent to %s.", chatName), nil
		case !waiting:
			return tools.Result{}, errors.New("not delivered: " + reason)
		case reason != "":
			return tools.Textf("Held in the outbox; it goes out at the next chance, so do not send it again. The cause: %s", reason), nil
		case time.Now().After(deadline) || Sleep(ctx, pause) != nil:
			return tools.Textf("On its way to %s; do not send it again.", chatName), nil
		}
	}
}

func (c *Channel) flushIfAlone(ctx context.Context, chatName string) error {
	if c.Service.Outbox.Working() {
		return nil
	}
	if held, err := c.Service.Store.Held(ctx); held || err != nil {
		return err
	}
	lock := deliveryLock(c.Service.Config.Get().StateDir)
	defer lock.Close()
	alone, err := lock.TryLock()
	if !alone {
		return err
	}
	c.Service.Outbox.Flush(ctx, chatName)
	return c.Service.Store.Sync(context.WithoutCancel(ctx))
}
