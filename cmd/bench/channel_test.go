package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// A channelLoad is rounds of messages from a platform. In a round, each chat sends some at once.
type channelLoad struct {
	name                  string
	rounds, chats, atOnce int
	// parts is how many messages an answer takes.
	parts int
}

// A message from QQ's gateway, through the store and the model, until QQ has the answer. A row is the time for each.
// The floor appends one message after the other to a file, syncs that, asks the model and replies.
func BenchmarkChannelMessage(b *testing.B) {
	for _, load := range []channelLoad{
		{"one", 20, 1, 1, 1},
		{"parts-2", 3, 1, 1, 2}, {"parts-20", 1, 1, 1, 20},
		{"chats-20", 1, 20, 1, 1}, {"chats-200", 1, 200, 1, 1},
		{"backlog-20", 1, 1, 20, 1}, {"backlog-200", 1, 1, 200, 1},
	} {
		b.Run(load.name, func(b *testing.B) {
			ours, floor := platforms.NewQQ(b), platforms.NewQQ(b)
			parts := append(slices.Repeat([]string{strings.Repeat("Some words. ", 410)}, load.parts-1), strings.Repeat("Hello. ", 20))
			f := startChannel(b, ours, strings.Join(parts, "\n\n"))
			startFloorChannel(b, floor, f, parts)
			compare(b, load.on(ours), contender{"floor", load.on(floor)})
		})
	}
}

// The same through Telegram, Slack and Discord, whose rate limits are lifted, beside our QQ channel.
func BenchmarkChannelPlatform(b *testing.B) {
	telegram := func(b *testing.B) channelFake {
		fake := platforms.NewTelegram(b)
		fake.Set(func() { fake.Rate = math.MaxInt })
		return fake
	}
	slack := func(b *testing.B) channelFake {
		fake := platforms.NewSlack(b)
		fake.Set(func() { fake.Period, fake.PageSize = 0, 200 })
		return fake
	}
	discord := func(b *testing.B) channelFake {
		fake := platforms.NewDiscord(b)
		fake.Set(func() { fake.Period = 0 })
		return fake
	}
	for i, start := range []func(*testing.B) channelFake{telegram, slack, discord} {
		for _, load := range []channelLoad{{"one", 20, 1, 1, 1}, {"chats-200", 1, 200, 1, 1}, {"backlog-200", 1, 1, 200, 1}} {
			b.Run([]string{"telegram", "slack", "discord"}[i]+"/"+load.name, func(b *testing.B) {
				ours, qq := start(b), platforms.NewQQ(b)
				startChannel(b, ours, "Hello.")
				startChannel(b, qq, "Hello.")
				compare(b, load.on(ours), contender{"qq", load.on(qq)})
			})
		}
	}
}

type channelFake interface {
	platforms.Platform
	Advance(time.Duration)
}

func startChannel(b *testing.B, fake channelFake, answer string) *harness.Folder {
	f := harness.NewFolder(b, harness.Files{"mcp-agent.toml": platforms.Terminal(fake, fake.UserKey(), platforms.Owner, "allow_anyone", "true")})
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say(answer) })
	f.Start()
	return f
}

// on gives the mean time of a message in new conversations.
func (load channelLoad) on(fake channelFake) func() time.Duration {
	answers := 0
	say := func(text string, times, parts int) {
		for chat := range load.chats {
			for range times {
				fake.Say(platforms.Incoming{From: fmt.Sprint("ou_", chat), Text: text})
				answers += parts
			}
		}
		fake.AwaitCount(answers)
	}
	return func() time.Duration {
		say("/new", 1, 1)
		fake.Advance(time.Minute) // for the limit on unprompted messages
		start := time.Now()
		for round := range load.rounds {
			say(fmt.Sprint("Message ", round), load.atOnce, load.parts)
		}
		return time.Since(start) / time.Duration(load.rounds*load.chats*load.atOnce)
	}
}

func startFloorChannel(b *testing.B, qq *platforms.QQ, f *harness.Folder, parts []string) {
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
		var event struct {
			D struct {
				ID, Content string
				Author      map[string]string
			}
		}
		for socket.ReadJSON(&event) == nil {
			if event.D.ID == "" {
				continue
			}
			_, _ = journal.WriteString(event.D.Content)
			_ = journal.Sync()
			post(f.Model.URL+"/chat/completions", map[string]any{"messages": []map[string]string{{"role": "user", "content": event.D.Content}}})
			for i, part := range parts {
				if event.D.Content == "/new" && i > 0 {
					break
				}
				reply := map[string]any{"content": part}
				if i < 4 { // which is all that QQ allows
					reply["msg_id"], reply["msg_seq"] = event.D.ID, i+1
				}
				post(qq.URL+"/v2/users/"+event.D.Author["user_openid"]+"/messages", reply)
			}
		}
	}()
}
