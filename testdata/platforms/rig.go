package platforms

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
	"mcp-agent/testdata/harness"
)

// Rig is a channel on a real store whose queue is not worked, for testing a protocol without the waits between its tries.
type Rig struct {
	*channel.Channel
	t    testing.TB
	fake Platform
	keys int
}

// NewRig returns a channel to the fake, with Owner as its owner, in Shanghai's time.
func NewRig(t testing.TB, kind *channel.Type, p Platform, more ...string) *Rig {
	t.Helper()
	folder := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[agent]\ntimezone = 'Asia/Shanghai'\n" + Terminal(p, append([]string{p.UserKey(), Owner}, more...)...),
	})
	types := channel.Types{kind}
	cfg, err := config.Load(config.Options{File: folder.Path("mcp-agent.toml"), Channels: types.ForConfig()})
	harness.Check(t, err)
	db, err := store.Open(folder.Home)
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, db.Close()) })
	specs, err := types.Specs(cfg)
	harness.Check(t, err)
	service := &chat.Service{Config: config.NewLive(cfg), Store: db, Outbox: outbox.New(config.NewLive(cfg), db, store.Now)}
	service.Queue = queue.New(run.Options{Config: config.NewLive(cfg), Store: db, Outbox: service.Outbox, Now: store.Now})
	return &Rig{Channel: channel.New(channel.Options{Spec: specs[0], Version: "dev", Service: service}), t: t, fake: p}
}

// Listen holds one connection. ended waits for it to end by itself, and returns why.
func (r *Rig) Listen() (ended func() error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = r.Platform.Listen(ctx)
	}()
	r.t.Cleanup(func() { cancel(); <-done })
	return func() error {
		r.t.Helper()
		if <-done; ctx.Err() != nil {
			r.t.Fatal("the connection did not end")
		}
		return err
	}
}

// Taken waits until the message is stored, and returns it.
func (r *Rig) Taken(id string) (message channel.Message) {
	r.t.Helper()
	var row store.ChannelMessage
	harness.Eventually(r.t, "the message "+id, func() bool {
		var err error
		row, err = r.Service.Store.ChannelMessage(r.t.Context(), r.Name, id)
		harness.Check(r.t, err)
		return row.Seq != 0
	})
	harness.Check(r.t, row.Body.Decode(&message))
	return message
}

// Hear sends the owner's text, waits until it is stored, and returns its id.
func (r *Rig) Hear(text string) string {
	r.t.Helper()
	id := r.fake.Say(Incoming{Text: text})
	r.Taken(id)
	return id
}

// WantRefusal has the platform answer a send with a fault, and checks the failure as WantFailure does.
func (r *Rig) WantRefusal(fault Fault, kind channel.Kind, words string) channel.Failure {
	r.t.Helper()
	r.fake.Fail("/messages", fault)
	message := r.Text("hello")
	message.Plain = true // which is tried in no other form
	return WantFailure(r.t, r.Try(message), kind, words)
}

// WantBadCredentials checks what a probe says of a wrong secret.
func (r *Rig) WantBadCredentials() {
	r.t.Helper()
	_, err := r.Platform.Probe(r.t.Context())
	WantFailure(r.t, err, channel.Temporary, "check app_id and app_secret")
}

// Text returns a new message to the owner.
func (r *Rig) Text(text string) channel.Outgoing {
	r.keys++
	return channel.Outgoing{Chat: r.Name + ":" + r.Owner(), To: channel.Address{ID: r.Owner()}, Key: fmt.Sprintf("%032x", r.keys), Text: text}
}

// File is Text for a file.
func (r *Rig) File(name, data string) channel.Outgoing {
	message := r.Text("")
	message.File = &channel.File{Name: name, Data: []byte(data)}
	return message
}

// Try sends a message.
func (r *Rig) Try(message channel.Outgoing) error {
	_, err := r.Platform.Send(r.t.Context(), message)
	return err
}

// Send sends a message that must be taken.
func (r *Rig) Send(message channel.Outgoing) {
	r.t.Helper()
	harness.Check(r.t, r.Try(message))
}

// WantFailure checks an error's kind and words, and that it holds no secret.
func WantFailure(t testing.TB, err error, kind channel.Kind, words string) channel.Failure {
	t.Helper()
	failure := channel.FailureOf(err)
	if err == nil || failure.Kind != kind || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, of kind %d; want %q, of kind %d", err, failure.Kind, words, kind)
	}
	WantNoSecret(t, "the error", err.Error())
	return failure
}

// WantNoSecret fails the test if the text holds a credential, token or ticket of a fake. All have "s3cr3t" in them.
func WantNoSecret(t testing.TB, what, text string) {
	t.Helper()
	if at := strings.Index(text, "s3cr3t"); at >= 0 {
		t.Fatalf("%s holds a secret: %.400s", what, text[max(at-200, 0):])
	}
}

// Equal compares values as JSON.
func Equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if got, want := harness.JSON(got), harness.JSON(want); got != want {
		t.Fatalf("%s: got %.2000s, want %.2000s", what, got, want)
	}
}
