package channel

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"mcp-agent/runtime/store"
)

// lanes are the queues in which stored messages may wait for the inbox.
type lanes struct {
	mu sync.Mutex
	// fresh tells, for each lane that is known, whether a message came since its worker last looked.
	fresh    map[store.ChannelLane]bool
	unworked []store.ChannelLane
	wake     chan struct{}
}

func (l *lanes) add(lane store.ChannelLane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fresh == nil {
		l.fresh = map[store.ChannelLane]bool{}
	}
	if _, known := l.fresh[lane]; !known {
		l.unworked = append(l.unworked, lane)
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
	l.fresh[lane] = true
}

func (l *lanes) claim() (claimed []store.ChannelLane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	claimed, l.unworked = l.unworked, nil
	return claimed
}

// again reports whether a lane needs another look, and forgets it if not.
func (l *lanes) again(lane store.ChannelLane) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.fresh[lane] {
		delete(l.fresh, lane)
		return false
	}
	l.fresh[lane] = false
	return true
}

// workLanes hands the stored messages to the inbox, each chat's in order, until ctx ends.
func (c *Channel) workLanes(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	tidy := time.NewTimer(0)
	defer tidy.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tidy.C:
			tidy.Reset(time.Hour)
			_ = c.Service.Store.PruneChannelMessages(ctx, store.Now().Add(-store.DuplicateWindow)) // or next time
			left, _ := c.Service.Store.ChannelLanes(ctx, c.Name)                                   // by an earlier process
			for _, lane := range left {
				c.lanes.add(lane)
			}
		case <-c.lanes.wake:
			for _, lane := range c.lanes.claim() {
				workers.Go(func() { c.workLane(ctx, lane) })
			}
		}
	}
}

func (c *Channel) workLane(ctx context.Context, lane store.ChannelLane) {
	for c.lanes.again(lane) {
		for found := true; found && ctx.Err() == nil; {
			row, err := c.Service.Store.NextChannelMessage(ctx, lane)
			if found = row.Seq != 0; found {
				err = c.receive(ctx, row)
			}
			if err != nil && ctx.Err() == nil {
				slog.Warn("a message waits to get into the inbox", "chat", lane.Chat, "error", err)
				found = Sleep(ctx, 5*time.Second) == nil
			}
		}
	}
}
