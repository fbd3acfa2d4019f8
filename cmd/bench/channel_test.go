package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// One message from QQ's gateway, through the store and the model, until QQ has the answer.
// The floor appends the message to a file, syncs that, asks the model and replies.
func BenchmarkChannelMessage(b *testing.B) {
	ours, floor := platforms.NewQQ(b), platforms.NewQQ(b)
	f := harness.NewFolder(b, harness.Files{"mcp-agent.toml": platforms.Terminal(ours, "user_open_id", platforms.Owner)})
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("Hello.") })
	f.Start()
	startFloorChannel(b, floor, f)
	compare(b, converse(ours), contender{"floor", converse(floor)})
}

// converse gives the mean time of a message in a new conversation.
func converse(qq *platforms.QQ) func() time.Duration {
	const messages = 20
	sent := 0
	say := func(text string) {
		qq.Say(platforms.Incoming{Text: text})
		sent++
		qq.AwaitCount(sent)
	}
	return func() time.Duration {
		say("/new")
		start := time.Now()
		for i := range messages {
			say(fmt.Sprint("Message ", i))
		}
		return time.Since(start) / messages
	}
}

func startFloorChannel(b *testing.B, qq *platforms.QQ, f *harness.Folder) {
	var answer struct {
		Token string `json:"access_token"`
	}
	post := func(address string, body map[string]any) {
		request, _ := http.NewRequest(http.MethodPost, address, strings.NewReader(harness.JSON(body)))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"QQBot " + answer.Token}}
		if response, err := http.DefaultClient.Do(request); err == nil {
			text, _ := io.ReadAll(response.Body)
			_, _ = json.Unmarshal(text, &answer), response.Body.Close()
		}
	}
	keys := qq.Keys()
	post(keys["token_url"], map[string]any{"appId": keys["app_id"], "clientSecret": keys["app_secret"]})
	journal, err := os.Create(f.Path("floor.journal"))
	harness.Check(b, err)
	socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(qq.URL, "http")+"/socket", nil)
	harness.Check(b, err)
	harness.Check(b, response.Body.Close())
	harness.Check(b, socket.WriteJSON(map[string]any{"op": 2, "d": map[string]any{"token": "QQBot " + answer.Token, "intents": 1 << 25, "shard": []int{0, 1}}}))
	go func() {
		defer journal.Close()
		var event struct{ D struct{ ID, Content string } }
		for socket.ReadJSON(&event) == nil {
			if event.D.ID == "" {
				continue
			}
			_, _ = journal.WriteString(event.D.Content)
			_ = journal.Sync()
			post(f.Model.URL+"/chat/completions", map[string]any{"messages": []map[string]string{{"role": "user", "content": event.D.Content}}})
			post(qq.URL+"/v2/users/"+platforms.Owner+"/messages", map[string]any{"content": "Hello.", "msg_id": event.D.ID})
		}
	}()
}
