package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/platforms"
)

// WeChat takes ten sends for each message, so the load is spread over many chats.
const soakChats, soakRounds = 130, 8

func TestChannelThousandMessagesThroughFaults(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platforms.Platform) {
		if feishu, ok := p.(*platforms.Feishu); ok {
			feishu.Set(func() { feishu.AppRate = 500 })
		}
		r := startChannel(t, p, asTerminal(p, p.UserKey(), chatOwner, "allow_anyone", "true"))
		first := r.Say(platforms.Incoming{Text: "hello"})
		r.AwaitCount(1)
		ids := make([][]string, soakChats)
		for round := range soakRounds {
			before := len(r.Sent())
			for chat := range ids {
				ids[chat] = append(ids[chat], r.Say(platforms.Incoming{From: fmt.Sprint("ou_", chat), Text: fmt.Sprint("message ", round)}))
				if chat%10 == round {
					r.Repeat(ids[chat][round])
					r.Repeat(first)
				}
			}
			r.AwaitCount(before + soakChats/2)
			[]func(){r.Drop, r.crash, r.ExpireTokens, r.Throttle}[round%4]()
		}
		r.wantEachAnsweredOnce(t, ids)
	})
}

// wantEachAnsweredOnce leaves out what WeChat handed to a process that died before it could acknowledge it.
func (r *channelRig) wantEachAnsweredOnce(t *testing.T, ids [][]string) {
	weixin, _ := r.Platform.(*platforms.Weixin)
	var wanted, shown map[string][]string
	r.agent.Until("every answer", func() bool {
		wanted, shown = map[string][]string{}, map[string][]string{}
		for _, sent := range r.Sent()[1:] {
			shown[sent.To] = append(shown[sent.To], strings.Split(sent.Text, "\n\n")...)
		}
		for chat := range ids {
			name := fmt.Sprint("ou_", chat)
			for round, id := range ids[chat] {
				answer := fmt.Sprint("heard: message ", round)
				if slices.Contains(shown[name], answer) {
					wanted[name] = append(wanted[name], answer)
				} else if weixin == nil || !weixin.Lost(id) {
					return false
				}
			}
		}
		return true
	})
	answered := 0
	for name, answers := range shown {
		if answered += len(answers); !slices.Equal(answers, wanted[name]) {
			t.Errorf("the chat %s shows %q", name, answers)
		}
	}
	if events := len(r.Events()) - 1; answered < 1000 || events != answered {
		t.Errorf("%d messages were answered, and %d became events", answered, events)
	}
	for _, request := range r.Model.Requests() {
		if last := request.Last().Content; strings.Count(request.Body, `"`+last+`\n\n[Sent `) != 1 {
			t.Fatalf("a turn has its message twice: %s", request.Body)
		}
	}
}
