package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

var (
	channelsFull = flag.Bool("channels.full", false, "send over 1,000 messages through each channel, in place of about 100")
	channelsSeed = flag.Uint64("channels.seed", 1, "the seed for the order of a channel's faults and repeats")
)

// soakPeer is the people's side of a channel. The agent must hear every chat, and answer in it.
type soakPeer interface {
	// Say sends a message from the chat ou_N or the owner's, and returns its id. Repeat delivers it once more.
	Say(platforms.Incoming) string
	Repeat(id string)
	// Sent is what the chats show. Texts that were joined have a blank line between them.
	Sent() []platforms.Sent
}

// soakRun is a channel that is ready for the suite, in a folder from newChannelFolder whose agent has not started.
type soakRun struct {
	peer   soakPeer
	folder *harness.Folder
	// faults, such as a dropped connection or a rate limit, come in a seeded order. The suite adds a kill.
	faults []func()

	// The rest is what the platform makes impossible, and docs/channels.md must say so.
	// lost reports a message that the platform handed to a process that died, and will not bring again.
	lost func(id string) bool
	// showsTwice allows an answer to show twice in a row, if the agent was killed while it sent that.
	showsTwice bool
}

// soakRows has a row for each channel.
var soakRows = map[string]func(*testing.T) soakRun{
	"qq": func(t *testing.T) soakRun { return soakOn(t, platforms.NewQQ(t)) },
	"feishu": func(t *testing.T) soakRun {
		feishu := platforms.NewFeishu(t)
		feishu.Set(func() { feishu.AppRate = 500 })
		return soakOn(t, feishu)
	},
	"policy": soakPolicyChannel,
	"email":  soakEmail,
	"weixin": func(t *testing.T) soakRun {
		weixin := platforms.NewWeixin(t)
		run := soakOn(t, weixin)
		run.lost = weixin.Lost
		return run
	},
	"telegram": func(t *testing.T) soakRun {
		telegram := platforms.NewTelegram(t)
		telegram.Set(func() { telegram.Rate = 500 })
		run := soakOn(t, telegram)
		run.showsTwice = true
		return run
	},
	"slack": func(t *testing.T) soakRun {
		slack := platforms.NewSlack(t)
		return soakOn(t, slack, slack.Disconnect, func() { slack.Advance(time.Minute) }) // which brings the retries
	},
	"discord": func(t *testing.T) soakRun {
		discord := platforms.NewDiscord(t)
		return soakOn(t, discord, discord.EndSession, func() { discord.Op(7, nil) })
	},
}

func soakOn(t *testing.T, p platforms.Platform, moreFaults ...func()) soakRun {
	folder := newChannelFolder(t, asTerminal(p, p.UserKey(), chatOwner, "allow_anyone", "true"))
	return soakRun{peer: p, folder: folder, faults: append(moreFaults, p.Drop, p.ExpireTokens, p.Throttle)}
}

// WeChat takes ten sends for each message, so the load is spread over many chats.
const soakRounds, shortSoakChats, fullSoakChats = 8, 12, 130

func TestChannelsAnswerOnceAndInOrderThroughFaults(t *testing.T) {
	t.Parallel()
	for name, start := range soakRows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &channelSoak{soakRun: start(t), t: t, ids: map[string][]string{}}
			s.send(map[bool]int{false: shortSoakChats, true: fullSoakChats}[*channelsFull])
			s.check()
		})
	}
}

type channelSoak struct {
	soakRun
	t     *testing.T
	agent *harness.Process
	kills int
	// ids has each chat's messages, one for each round.
	ids map[string][]string
}

func (s *channelSoak) kill() {
	platforms.WantNoSecret(s.t, "the output", s.agent.Kill().String())
	s.agent = s.folder.Start()
	s.kills++
}

// send lets each fault strike while half of a round's answers are still to come.
func (s *channelSoak) send(chats int) {
	random := rand.New(rand.NewPCG(*channelsSeed, 0))
	s.agent = s.folder.Start()
	first := s.peer.Say(platforms.Incoming{Text: "hello"})
	s.agent.Until("the first answer", func() bool { return len(s.peer.Sent()) > 0 })
	faults := append(slices.Clone(s.faults), s.kill)
	var order []int
	for round := range soakRounds {
		before := len(s.peer.Sent())
		for chat := range chats {
			name := fmt.Sprint("ou_", chat)
			s.ids[name] = append(s.ids[name], s.peer.Say(platforms.Incoming{From: name, Text: fmt.Sprint("message ", round)}))
			if random.IntN(10) == 0 {
				repeated := random.IntN(round + 1)
				if s.lost != nil { // the repeat of a message that was lost would be its first arrival, and so come late
					repeated = round
				}
				s.peer.Repeat(s.ids[name][repeated])
				s.peer.Repeat(first)
			}
		}
		s.agent.Until("half of the round's answers", func() bool {
			return len(s.peer.Sent()) >= before+chats/2 || s.missing(s.shown()) <= chats/2
		})
		if len(order) == 0 {
			order = random.Perm(len(faults))
		}
		faults[order[0]]()
		order = order[1:]
	}
}

func (s *channelSoak) shown() map[string][]string {
	shown := map[string][]string{}
	for _, sent := range s.peer.Sent()[1:] {
		shown[sent.To] = append(shown[sent.To], strings.Split(strings.TrimSpace(sent.Text), "\n\n")...)
	}
	return shown
}

func soakAnswer(round int) string { return fmt.Sprint("heard: message ", round) }

// missing counts the answers that are still to come.
func (s *channelSoak) missing(shown map[string][]string) (count int) {
	for chat, ids := range s.ids {
		for round, id := range ids {
			if !slices.Contains(shown[chat], soakAnswer(round)) && (s.lost == nil || !s.lost(id)) {
				count++
			}
		}
	}
	return count
}

func (s *channelSoak) check() {
	t := s.t
	s.agent.Until("every answer", func() bool { return s.missing(s.shown()) == 0 })
	platforms.WantNoSecret(t, "the output", s.agent.Stop().String()+s.folder.Read(".mcp-agent/agent.log"))
	answered, twice := 0, 0
	for chat, shown := range s.shown() {
		once := slices.Compact(slices.Clone(shown))
		repeats := len(shown) - len(once)
		var wanted []string
		for round := range s.ids[chat] {
			if slices.Contains(shown, soakAnswer(round)) {
				wanted = append(wanted, soakAnswer(round))
			}
		}
		if !slices.Equal(once, wanted) || repeats > 0 && !s.showsTwice || repeats > s.kills {
			t.Errorf("the chat %s shows %q", chat, shown)
		}
		answered, twice = answered+len(once), twice+repeats
	}
	said, events := len(s.ids)*soakRounds, len(s.folder.Events("--type", "chat.message"))-1
	t.Logf("%d messages, %d answered, %d shown twice, %d kills", said, answered, twice, s.kills)
	if events != answered || answered < said*3/4 || *channelsFull && answered < 1000 {
		t.Errorf("of %d messages, %d were answered and %d became events", said, answered, events)
	}
	for _, request := range s.folder.Model.Requests() {
		if last := request.Last().Content; strings.Count(request.Body, `"`+last+`\n\n[Sent `) != 1 {
			t.Fatalf("a turn has its message twice: %s", request.Body)
		}
	}
}
