package channel

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

// Streamer is a Platform that can show an answer while it is written. What it shows is a draft, which goes when the
// turn ends. The answer itself comes by the outbox as a new message, so it notifies, and no failure here can harm it.
type Streamer interface {
	// DraftInterval is the time between two drafts that keeps well within the chat's rate limit.
	DraftInterval(to Address) time.Duration
	// ShowDraft shows Markdown in place of the draft with the id, or as a new one. It returns the draft's id.
	ShowDraft(ctx context.Context, to Address, id, text string) (string, error)
	DeleteDraft(ctx context.Context, to Address, id string) error
}

const (
	// draftDelay spares a quick answer its draft.
	draftDelay = time.Second
	// draftWait is how long an answer waits for its draft to go.
	draftWait = time.Second
	// draftsState is the folder of State that has the drafts on show, so that those left by a crash can be deleted.
	draftsState = "drafts"
)

// draft is the reply that the model is writing in one turn.
type draft struct {
	to    Address
	ended chan struct{}
	gone  chan struct{}

	mu   sync.Mutex
	text strings.Builder
}

func (d *draft) follow(update agent.Update) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch update.Kind {
	case agent.Text:
		d.text.WriteString(update.Text)
	case agent.Discard, agent.CallBegan: // the next words are another reply's
		d.text.Reset()
	}
}

// lastPart returns as much of the text's end as one message takes.
func (d *draft) lastPart(limit int) (last string) {
	d.mu.Lock()
	text := d.text.String()
	d.mu.Unlock()
	for splitter, end := NewSplitter(text, 0), 0; end < len(text); splitter.Advance(end) {
		last, end = splitter.Peek(limit)
	}
	return last
}

func (c *Channel) streamAnswers(ctx context.Context, streamer Streamer, all *sync.WaitGroup) (stop func()) {
	left, _ := c.Service.Store.SettingsUnder(ctx, stateName(c.account(), draftsState)) // or they go at the next start
	all.Go(func() {
		for _, value := range left {
			var shown shownDraft
			_ = store.JSON(value).Decode(&shown) // only stream writes it
			c.deleteDraft(ctx, streamer, shown)
		}
	})
	var turns sync.Map // the drafts, by session
	return c.Service.Agent.Watch(func(update agent.Update) {
		if update.Nested || update.Unattended {
			return
		}
		value, running := turns.Load(update.Session)
		d, _ := value.(*draft)
		switch {
		case running && update.Kind == agent.Ended:
			turns.Delete(update.Session)
			c.endedDrafts.Store(update.Chat, d)
			close(d.ended)
		case running:
			d.follow(update)
		case update.Kind == agent.Began && update.Chat == c.chatName(addressOf(update.Chat)):
			d = &draft{to: addressOf(update.Chat), ended: make(chan struct{}), gone: make(chan struct{})}
			turns.Store(update.Session, d)
			all.Go(func() {
				c.stream(ctx, streamer, d)
				close(d.gone)
				c.endedDrafts.CompareAndDelete(update.Chat, d)
			})
		}
	})
}

type shownDraft struct {
	To Address
	ID string
}

func (c *Channel) draftState(shown shownDraft) string {
	return stateName(c.account(), draftsState+"/"+c.chatName(shown.To)+"/"+shown.ID)
}

// stream shows a draft until its turn ends. It skips a frame that has not changed, and shows no more after a failure,
// since platforms answer too many edits with a ban that would hold up the answer.
func (c *Channel) stream(ctx context.Context, streamer Streamer, d *draft) {
	shown, last, failed := shownDraft{To: d.to}, "", false
	next := time.NewTimer(draftDelay)
	defer next.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.ended:
			if shown.ID != "" {
				c.deleteDraft(ctx, streamer, shown)
			}
			return
		case <-next.C:
		}
		wait := draftDelay / 4
		if text := d.lastPart(c.Platform.TextLimit()); text != "" && text != last {
			id, err := streamer.ShowDraft(ctx, d.to, shown.ID, text)
			if failed = err != nil; !failed && shown.ID == "" {
				shown.ID = id
				_ = c.Service.Store.SetSetting(ctx, c.draftState(shown), string(store.Encode(shown))) // it only serves after a crash
			}
			last, wait = text, streamer.DraftInterval(d.to)
		}
		if !failed {
			next.Reset(wait)
		}
	}
}

func (c *Channel) deleteDraft(ctx context.Context, streamer Streamer, shown shownDraft) {
	err := Retry(ctx, func() error { return streamer.DeleteDraft(ctx, shown.To, shown.ID) }, Failure.Passes)
	if err != nil {
		slog.Info("a draft was not deleted", "channel", c.Name, "error", err)
	}
	if err == nil || !FailureOf(err).Passes() {
		_ = c.Service.Store.DeleteSetting(ctx, c.draftState(shown)) // or it is deleted once more
	}
}

// awaitDraft gives the draft of a chat's last turn a moment to go, so that its last frame does not follow the answer.
func (c *Channel) awaitDraft(chatName string) {
	if d, ending := c.endedDrafts.LoadAndDelete(chatName); ending {
		select {
		case <-d.(*draft).gone:
		case <-time.After(draftWait):
		}
	}
}
