package chat

import (
	"strings"
	"testing"

	"mcp-agent/runtime/i18n"

	"mcp-agent/runtime/events"
)

func TestGuestsHaveOnlyTheOpenCommands(t *testing.T) {
	say := func(text string) string {
		receipt, err := new(Service).Receive(i18n.With(t.Context(), i18n.English), Incoming{Chat: "qq:group", Sender: "ann", Message: events.Message{Text: text}})
		if err != nil {
			t.Fatal(err)
		}
		return receipt.Reply
	}
	help := say("/help")
	for _, command := range Commands() {
		open := command.Name == "help" || command.Name == "new" || command.Name == "stop"
		if strings.Contains(help, "`/"+command.Name) != open {
			t.Errorf("/%s is wrong in a guest's help:\n%s", command.Name, help)
		}
		if !open && !strings.HasPrefix(say("/"+strings.ToUpper(command.Name)+" 1"), "Only the owner") {
			t.Errorf("a guest can use /%s", command.Name)
		}
	}
}
