package config

import (
	"errors"
	"testing"
)

var testChannels = channelTypes{
	{Name: "qq", Keys: []string{"app_id", "app_secret", "media_proxy_url", "base_url"}, SecretKeys: []string{"app_secret"}},
	{Name: "weixin", Keys: []string{"bot_token", "ilink_bot_id"}, SecretKeys: []string{"bot_token"}},
}

func editing(path string) File { return File{Path: path, channels: testChannels} }

func TestAChannelTakesOnlyTheKeysThatItDeclares(t *testing.T) {
	for text, want := range map[string]string{
		"[[terminals]]\ntype = 'qq'\napp_ib = '1'":     `:3: unknown key terminals.app_ib: did you mean "app_id"?`,
		"[[terminals]]\ntype = 'qq'\nbot_token = '1'":  ":3: unknown key terminals.bot_token",
		"[[terminals]]\ntype = 'qq'\napp_id = 1":       ":3: terminals.app_id must be a string in quotes, not a number",
		"[[terminals]]\ntype = 'qq'\nbase_url = 'a.b'": ":3: terminals.base_url must begin with http:// or https://",
		"[[terminals]]\ntype = 'q'\napp_id = '1'":      `:2: terminals.type cannot be "q": did you mean "qq"? It is one of console, web, autopilot, qq, weixin`,
		"[agent]\napp_id = '1'":                        "(app_id is a key of [[terminals]])",
	} {
		_, err := Load(Options{File: newFile(t, text), Channels: testChannels})
		wantError(t, err, want)
	}
}

func TestAnEditIsRolledBackIfItIsRefused(t *testing.T) {
	const before = "[[terminals]] # mine\ntype = 'qq'\n"
	c := load(t, before)
	add := func(file File) error {
		_, err := file.AddServers([]Entry{entry("chat", "weixin")}, false)
		return err
	}
	refusal := errors.New("refused")
	_, err := c.EditOrRollBack(add, func(*Config) error { return refusal })
	equal(t, errors.Is(err, refusal), true)
	equal(t, read(t, c.File), before)

	edited, err := c.EditOrRollBack(add, func(*Config) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	equal(t, edited.Servers[len(edited.Servers)-1].Kind, Builtin)
}

func TestAChannelsTypeAndKeysMayBeVariables(t *testing.T) {
	t.Setenv("CHAT", "qq")
	t.Setenv("CHAT_SECRET", "from-the-environment")
	c := load(t, "[[terminals]]\ntype = '${CHAT}'\napp_secret = '${CHAT_SECRET}'")
	equal(t, c.Terminals, []Terminal{{Type: "qq", Keys: map[string]string{"app_secret": "from-the-environment"}}})
	equal(t, c.Secrets(), []string{"from-the-environment"})
}
