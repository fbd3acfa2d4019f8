package feishu

import (
	"context"
	"sync"
	"testing"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	larkim "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"
	"github.com/larksuite/oapi-sdk-go/v3/ws"

	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// The fake is worth testing against only if the vendor's own client takes it for Feishu.
func TestTheVendorsClientConnectsToTheFake(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.Parts, r.fake.PongInterval = 2, 60 })
	var heard sync.Map
	handlers := dispatcher.NewEventDispatcher("", "").
		OnP2MessageReceiveV1(func(_ context.Context, event *larkim.P2MessageReceiveV1) error {
			heard.Store(*event.Event.Message.MessageId, *event.Event.Sender.SenderId.OpenId+*event.Event.Message.Content)
			return nil
		}).
		OnP2CardActionTrigger(func(_ context.Context, event *callback.CardActionTriggerEvent) (*callback.CardActionTriggerResponse, error) {
			return &callback.CardActionTriggerResponse{Toast: &callback.Toast{Content: event.Event.Action.Value["action"].(string)}}, nil
		})
	keys := r.fake.Keys()
	client := ws.NewClient(keys["app_id"], keys["app_secret"], ws.WithDomain(r.fake.URL), ws.WithEventHandler(handlers), ws.WithLogLevel(larkcore.LogLevelError))
	var running sync.WaitGroup
	running.Go(func() { _ = client.Start(t.Context()) })
	t.Cleanup(running.Wait)

	id := r.fake.Say(platforms.Incoming{Text: "你好"})
	harness.Eventually(t, "an acknowledgement", func() bool {
		r.fake.Repeat(id) // the vendor's client can lose parts that come at the same moment
		return r.fake.Acknowledged(id)
	})
	r.fake.Set(func() { r.fake.Parts = 1 })
	card := r.Text("Approval 4 is needed.")
	card.Buttons = []channel.Button{{Label: "Yes", Action: "4.0"}, {Label: "No", Action: "4.1"}}
	r.Send(card)
	r.fake.Click(platforms.Owner, 1)
	r.fake.Until("a ping and the toast", func() bool { return r.fake.Pings > 0 && r.fake.Toast == `{"toast":{"content":"4.1"}}` })
	text, _ := heard.Load(id)
	platforms.Equal(t, "heard", text, platforms.Owner+`{"text":"你好"}`)
}

func TestTheVendorsCodecReadsOurFrames(t *testing.T) {
	theirs := ws.Frame{SeqID: 1<<64 - 1, LogID: 5, Service: -7, Method: 1, Headers: []ws.Header{{Key: "type", Value: "event"}}, PayloadType: "json", Payload: []byte("{}"), LogIDNew: "new"}
	data, err := theirs.Marshal()
	harness.Check(t, err)
	ours, err := decodeFrame(data)
	harness.Check(t, err)
	var echo ws.Frame
	harness.Check(t, echo.Unmarshal(ours.ack([]byte(`{"code":200}`), 0).encode()))
	theirs.Headers, theirs.Payload = append(theirs.Headers, ws.Header{Key: "biz_rt", Value: "0"}), []byte(`{"code":200}`)
	platforms.Equal(t, "the acknowledgement", echo, theirs)
}
