package channel_test

import (
	"testing"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/qq"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// Nothing works the rig's queue, so an event can come only from Take's own transaction.
func TestTakeStoresAPlainMessageAsItsEventUnlessThatWouldOvertake(t *testing.T) {
	r := platforms.NewRig(t, qq.Type, platforms.NewQQ(t), "allow_anyone", "true")
	say := func(id, sender, text string) channel.Message {
		return channel.Message{ID: id, From: channel.Address{ID: sender}, Sender: sender, Text: text}
	}
	file := say("3", "ann", "a file")
	file.Media = []channel.Media{{Name: "a.txt"}}
	harness.Check(t, r.Take(nil,
		say("1", "ann", "/stop"), say("2", "ann", "plain"), say("2", "ann", "a repeat"), file, say("4", "ann", "behind the file"),
		say("5", "bob", "elsewhere"), say("6", "bob", "/new"), say("7", "bob", "behind the command")))

	var texts []string
	_, err := r.Service.Store.EachEvent(t.Context(), store.EventFilter{}, func(event store.Listed) {
		var data struct{ Text string }
		harness.Check(t, event.Data.Decode(&data))
		texts = append(texts, data.Text)
	})
	harness.Check(t, err)
	platforms.Equal(t, "the events", texts, []string{"plain", "elsewhere"})
}
