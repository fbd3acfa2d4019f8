package platforms

import (
	"slices"
	"strings"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
)

// Restart forgets all that is not in the store. A connection must have ended first.
func (r *Rig) Restart() { r.Platform = r.Type.New(r.Channel) }

// place returns how many messages had been stored, once this one was.
func (r *Rig) place(id string) int64 {
	row, err := r.Service.Store.ChannelMessage(r.t.Context(), r.Name, id)
	harness.Check(r.t, err)
	return row.Seq
}

// WantOrder waits for the messages, and checks that they were taken in this order.
func (r *Rig) WantOrder(ids ...string) {
	r.t.Helper()
	orders := make([]int64, len(ids))
	for i, id := range ids {
		r.Taken(id)
		orders[i] = r.place(id)
	}
	if !slices.IsSorted(orders) {
		r.t.Fatalf("the messages were taken in the order %v", orders)
	}
}

// WantTaken checks how many messages have been taken. A test can do so once.
func (r *Rig) WantTaken(count int) {
	r.t.Helper()
	harness.Check(r.t, r.Service.Store.AddChannelMessage(r.t.Context(), store.ChannelMessage{Channel: r.Name, ID: "last"}))
	Equal(r.t, "the messages taken", r.place("last")-1, count)
}

// Downloaded returns the content of a message's first file.
func (r *Rig) Downloaded(id string) (string, error) {
	r.t.Helper()
	data, err := r.Platform.Download(r.t.Context(), r.Taken(id).Media[0])
	return string(data), err
}

// WantProbe checks the words of a probe that passes.
func (r *Rig) WantProbe(words string) {
	r.t.Helper()
	found, err := r.Platform.Probe(r.t.Context())
	if harness.Check(r.t, err); !strings.Contains(found, words) {
		r.t.Fatalf("the probe says %q, want %q", found, words)
	}
}

// WantProbeFailure checks the words of one that fails.
func (r *Rig) WantProbeFailure(words string) {
	r.t.Helper()
	_, err := r.Platform.Probe(r.t.Context())
	WantFailure(r.t, err, channel.FailureOf(err).Kind, words)
}
