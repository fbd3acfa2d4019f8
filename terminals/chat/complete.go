package chat

import (
	"maps"
	"slices"
	"strings"

	"mcp-agent/runtime/tools"
)

// Completion is a whole line that a partly typed command could become.
type Completion struct{ Text, Help string }

// Complete returns the commands that text begins or, after a space, the arguments that are known beforehand.
func (s *Service) Complete(text string) (completions []Completion) {
	typed, slashed := strings.CutPrefix(text, "/")
	if !slashed || strings.Contains(text, "\n") {
		return nil
	}
	word, rest, spaced := strings.Cut(typed, " ")
	if word = strings.ToLower(word); spaced {
		for _, argument := range s.arguments(word) {
			if strings.HasPrefix(argument, rest) {
				completions = append(completions, Completion{Text: "/" + word + " " + argument})
			}
		}
		return completions
	}
	for _, command := range Commands() {
		if strings.HasPrefix(command.Name, word) {
			completions = append(completions, Completion{"/" + command.Name, string(command.Help)})
		}
	}
	if word != "" { // the bare slash lists only the commands
		for _, skill := range s.skills() {
			if name := "/" + skill.Commands[0]; strings.HasPrefix(name, "/"+word) && !IsCommand(name) {
				completions = append(completions, Completion{name, skill.Description})
			}
		}
	}
	// What is typed in full goes first: /mode before /model.
	if exact := slices.IndexFunc(completions, func(c Completion) bool { return c.Text == "/"+word }); exact > 0 {
		completions[0], completions[exact] = completions[exact], completions[0]
	}
	return completions
}

func (s *Service) arguments(command string) []string {
	switch command {
	case "mode":
		return tools.Modes
	case "model":
		return append([]string{"default"}, slices.Sorted(maps.Keys(s.Config.Get().Models))...)
	case "tools":
		return s.serverNames("")
	case "mcp":
		return append(s.serverNames("off "), s.serverNames("on ")...)
	}
	return nil
}

func (s *Service) serverNames(prefix string) (names []string) {
	for _, server := range s.Hub.Catalog().Servers {
		names = append(names, prefix+server.Name)
	}
	return names
}
