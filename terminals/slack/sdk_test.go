package slack

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func TestTheVendorsClientsWorkWithTheFake(t *testing.T) {
	t.Parallel()
	harness.NeedNPM(t, "@slack/socket-mode")
	fake := platforms.NewSlack(t)
	keys := fake.Keys()
	command := exec.Command("node", harness.Root("testdata", "node", "slack-client.mjs"), keys["base_url"], keys["bot_token"], keys["app_token"])
	command.Env = []string{}
	client := harness.Start(t, command)
	fake.Throttle()
	for _, text := range []string{"a", "b", "c", "d", "last"} {
		fake.Say(incoming{Text: text})
	}
	client.Expect(`{"texts":["last","d","c","b","a"],"refusal":"message_not_found","scopes":true}`)
	platforms.Equal(t, "the file", fake.Await(platforms.Owner, "uploaded").File.Name, "a.txt")
	question := fake.Await(platforms.Owner, "Well?")
	fake.AwaitAcknowledgement()
	fake.Disconnect()
	fake.Until("a new connection", func() bool { return fake.Connections == 2 })
	fake.Press(platforms.Owner, question, 0)
	client.Expect(`{"pressed":"yes","thread":["last","Well?"]}`)
	fake.AwaitAcknowledgement()
}

func TestTheManifestInTheDocsIsEnough(t *testing.T) {
	page, err := os.ReadFile(harness.Root("docs", "slack.md"))
	harness.Check(t, err)
	var manifest struct {
		Features struct {
			Home map[string]bool `yaml:"app_home"`
		}
		OAuth struct {
			Scopes struct{ Bot []string }
		} `yaml:"oauth_config"`
		Settings struct {
			Socket        bool `yaml:"socket_mode_enabled"`
			Interactivity map[string]bool
			Events        map[string][]string `yaml:"event_subscriptions"`
		}
	}
	harness.Check(t, yaml.Unmarshal(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1], &manifest))
	home, settings := manifest.Features.Home, manifest.Settings
	platforms.Equal(t, "people can write and press",
		[]bool{home["messages_tab_enabled"], !home["messages_tab_read_only_enabled"], settings.Socket, settings.Interactivity["is_enabled"], slices.Contains(settings.Events["bot_events"], "message.im")},
		slices.Repeat([]bool{true}, 5))

	r := newRig(t)
	r.fake.Set(func() { r.fake.Scopes = manifest.OAuth.Scopes.Bot })
	r.WantProbe("Acme")
	r.Send(r.File("a.txt", "x"))
}
