package feishu

import (
	"encoding/json"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

// button is the value that comes back with a click, which does not say whether its chat is a group.
type button struct {
	Action string `json:"action"`
	Group  string `json:"group,omitempty"`
}

func cardWithButtons(message channel.Outgoing, text string) object {
	plain := func(text string) object { return object{"tag": "plain_text", "content": text} }
	elements := []object{{"tag": "div", "text": plain(text)}}
	for _, one := range message.Buttons {
		value := button{Action: one.Action}
		if message.To.Group {
			value.Group = message.To.ID
		}
		element := object{"tag": "button", "text": plain(one.Label), "behaviors": []object{{"type": "callback", "value": value}}}
		if one.Style != "" {
			element["type"] = one.Style
		}
		elements = append(elements, element)
	}
	return card(elements...)
}

// click stores an event that is a click on a button, and returns the toast that its acknowledgement carries.
// It ignores any other event.
func (a *App) click(payload []byte) (toast []byte, err error) {
	var e struct {
		Header header
		Event  struct {
			Operator user
			Action   struct{ Value button }
		}
	}
	if _ = json.Unmarshal(payload, &e); e.Header.Type != "card.action.trigger" { // a field of another type is left empty
		return nil, nil
	}
	clicked, sender := e.Event.Action.Value, e.Event.Operator.OpenID
	press := channel.Press{ID: e.Header.ID, From: channel.Address{ID: sender}, Sender: sender, Action: clicked.Action}
	if clicked.Group != "" {
		press.From = channel.Address{ID: clicked.Group, Group: true}
	}
	pressed, err := a.channel.Press(press)
	return []byte(store.Encode(object{"toast": object{"type": "info", "content": pressed.Note}})), err
}
