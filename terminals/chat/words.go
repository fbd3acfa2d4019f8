package chat

import (
	"errors"
	"slices"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/tools"
)

// errNeedsReceive is for a message that is more than its event.
var errNeedsReceive = errors.New("the message starts a skill, or is a mistyped command")

// skills returns those that the owner can start with a slash.
func (s *Service) skills() (skills []tools.Skill) {
	for _, server := range s.Hub.Catalog().Servers {
		if server.Skills != nil {
			skills = append(skills, server.Skills()...)
		}
	}
	return slices.DeleteFunc(skills, func(skill tools.Skill) bool { return len(skill.Commands) == 0 })
}

// otherWord looks at a "/WORD" that is none of the Commands. If no handler takes it, it may name a skill or be a slip
// for the command meant. With neither, the message is an ordinary one, such as "/tmp is full".
func (s *Service) otherWord(message Incoming) (skill *tools.Skill, meant string) {
	word, _, slashed := events.SplitCommand(message.Text)
	if !slashed || message.Owner && s.Queue.WantsCommand(word) {
		return nil, ""
	}
	word = strings.ToLower(word)
	var known []string
	for _, command := range Commands() {
		if message.Owner || command.Open {
			known = append(known, command.Name)
		}
	}
	if message.Owner {
		for _, skill := range s.skills() {
			if slices.Contains(skill.Commands, word) {
				return &skill, ""
			}
			known = append(known, skill.Commands...)
		}
	}
	if i := slices.IndexFunc(known, func(name string) bool { return oneSlipApart([]rune(word), []rune(name)) }); i >= 0 {
		return nil, known[i]
	}
	return nil, ""
}

// oneSlipApart reports whether two words differ by one letter that is missing, extra or wrong, or by two that are swapped.
func oneSlipApart(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) == 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
