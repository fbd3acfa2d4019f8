package llm

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-agent/runtime/tools"
)

// EstimateTokens guesses what text costs: a token for four ASCII characters, two letters of another alphabet, or one
// CJK character or emoji.
func EstimateTokens(text string) int {
	const firstCJK = 0x2E80
	quarters := 0
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			quarters++
		case r < firstCJK:
			quarters += 2
		default:
			quarters += 4
		}
	}
	return (quarters + 3) / 4
}

// abridge keeps about limit bytes of text, taken from both ends.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := len(tools.Clip(text, len(text)-limit/3))
	return tools.Clip(text, limit-limit/3) + " […] " + text[end:]
}

// messageTokens estimates the part of a message that every provider counts, so not images or reasoning.
func messageTokens(m *Message) int {
	const framingTokens = 4
	tokens := framingTokens + EstimateTokens(m.Content)
	for _, call := range m.ToolCalls {
		tokens += framingTokens + EstimateTokens(call.Name) + EstimateTokens(call.Arguments)
	}
	return tokens
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func addLine(text, line string) string {
	if text == "" {
		return line
	}
	return text + "\n" + line
}

func mentionsAny(text string, wordings ...string) bool {
	return slices.ContainsFunc(wordings, func(wording string) bool { return strings.Contains(text, wording) })
}
