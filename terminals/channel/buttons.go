package channel

import (
	"context"
	"fmt"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// Button is an answer that can be given with one press. A platform that has no buttons leaves them out: the message's
// text says what to type.
type Button struct {
	Label string
	// Action comes back as that of a Press. It has at most 64 bytes, and carries no rights.
	Action string
	// Style is Primary, Danger or "".
	Style string
}

// The styles of a button.
const (
	Primary = "primary"
	Danger  = "danger"
)

const (
	// These two are the lowest limits among the platforms.
	mostButtons  = 25
	longestLabel = 70
	// An action names an outbox message and one of its answers. The message's time keeps a button that is older than the
	// store, as after a restore, from answering a later message with the same id.
	actionFormat = "%d.%d.%d"
)

// answer is a button, and the command that a press of it stands for.
type answer struct{ label, style, command string }

func answersTo(language i18n.Language, message store.OutboxMessage) []answer {
	if message.Kind == store.KindApproval {
		return []answer{{language.T("Approve once"), Primary, fmt.Sprint("/approve ", message.Approval)}, {language.T("Deny"), Danger, fmt.Sprint("/deny ", message.Approval)}}
	}
	var choices []string
	_ = message.Choices.Decode(&choices) // only ask writes them
	var answers []answer
	for _, choice := range choices {
		answers = append(answers, answer{choice, "", fmt.Sprint("/answer ", message.Question, " ", choice)})
	}
	return answers
}

func buttonsOf(language i18n.Language, message store.OutboxMessage) (buttons []Button) {
	answers := answersTo(language, message)
	if len(answers) > mostButtons {
		return nil
	}
	for i, one := range answers {
		buttons = append(buttons, Button{agent.Abridge(one.label, longestLabel), fmt.Sprintf(actionFormat, message.ID, message.Time, i), one.style})
	}
	return buttons
}

// Press is someone's press of a Button. Anyone who sees one can press it.
type Press struct {
	// ID is the platform's, which tells a repeat.
	ID     string
	From   Address
	Sender string
	Action string
}

// Pressed is what to show for a press.
type Pressed struct {
	// Note is a few words for whoever pressed.
	Note string
	// Spent says that the buttons can be taken away.
	Spent bool
}

// Press stores a press as the command that it stands for, which is then judged as if its sender had typed it.
// Once it returns, the press may be acknowledged.
func (c *Channel) Press(press Press) (Pressed, error) {
	ctx := context.Background() // as in Take
	var id, sent int64
	var index uint
	if _, err := fmt.Sscanf(press.Action, actionFormat, &id, &sent, &index); err != nil {
		id = 0
	}
	message, err := c.Service.Store.OutboxMessage(ctx, id)
	if err != nil {
		return Pressed{}, err
	}
	language := c.Language(press.From)
	answers := answersTo(language, message)
	known := int64(message.Time) == sent && index < uint(len(answers))
	if known {
		err = c.Take(nil, Message{ID: "press/" + press.ID, From: press.From, Sender: press.Sender, Text: answers[index].command})
	}
	switch {
	case err != nil:
		return Pressed{}, err
	case !known:
		return Pressed{Note: language.T("This button is no longer in use.")}, nil
	case c.standingOf(Message{ID: press.ID, From: press.From, Sender: press.Sender}, c.Owner()) != theOwner:
		return Pressed{Note: language.T("Only the owner can answer.")}, nil
	}
	return Pressed{Note: language.T("Received"), Spent: true}, nil
}
