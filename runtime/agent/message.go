package agent

import (
	"fmt"
	"time"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// Message is an entry of a history as it is stored, and as people see it.
type Message struct {
	llm.Message
	// Sent is the time of a turn's first message, as the model is told it.
	Sent string `json:"sent,omitempty"`
	// Source is set for a result whose links may be followed: see tools.Page. Given are the addresses that the owner typed.
	Source string `json:"source,omitempty"`
	Given  string `json:"given,omitempty"`
	// Skill is set if the message holds a skill's instructions.
	Skill *tools.Instructions `json:"skill,omitempty"`
	// Pending is the request for approval that a result's call was left waiting for. Denied is set if the owner said no.
	Pending int64 `json:"pending,omitempty"`
	Denied  bool  `json:"denied,omitempty"`
	// Cut is set for an answer that is not whole.
	Cut Cut `json:"cut,omitempty"`
	// StandIn, if set, is all that requests carry of the message. See Sessions.Replace.
	StandIn string `json:"stand_in,omitempty"`
}

// Cut is why an answer is not whole.
type Cut string

// The causes of a cut.
const (
	CutByStop  Cut = "stop"
	CutByError Cut = "error"
	CutAtLimit Cut = "limit"
)

// Mark is the line that follows an answer that was cut.
func (c Cut) Mark() i18n.Text {
	switch c {
	case CutByStop:
		return i18n.Text("[Stopped here.]")
	case CutByError:
		return i18n.Text("[The reply broke off here.]")
	}
	return i18n.Text("[Cut off here, at a token limit.]")
}

// forModel is the message as requests carry it. It depends on nothing but the message, so providers' caches hit.
func (m Message) forModel() llm.Message {
	shown := m.Message
	switch {
	case m.StandIn != "":
		return standIn(shown, m.StandIn)
	case m.Sent != "":
		shown.Content += "\n\n[Sent " + m.Sent + "]"
	case m.Cut != "":
		shown.Content += "\n\n" + string(m.Cut.Mark())
	}
	return shown
}

// standIn keeps a message's place, with a text of ours. A reply loses its calls, and with them their results.
func standIn(message llm.Message, text string) llm.Message {
	return llm.Message{Role: message.Role, ToolCallID: message.ToolCallID, Failed: message.Failed, Content: text}
}

// describeTime gives the weekday, date, time and zone.
func describeTime(now time.Time) string {
	zone := now.Location().String()
	if now.Location() == time.Local {
		zone, _ = now.Zone()
	}
	text := now.Format("Monday 2006-01-02 15:04 ")
	if zone == "UTC" {
		return text + zone
	}
	return fmt.Sprintf("%s%s, UTC%s", text, zone, now.Format("-07:00"))
}
