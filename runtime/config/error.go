package config

import (
	"fmt"
	"strings"
)

// Error is a fault in the config or in a file that it names. The command exits with 2 on one.
type Error struct {
	File    string
	Line    int // 0 when the fault has no line
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Nearest returns the choice that takes the fewest edits to reach from word, or "" if there are no choices.
func Nearest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	best, bestDistance := "", 0
	for _, choice := range choices {
		distance := editDistance(word, choice)
		if len(word) > 2 && (strings.Contains(choice, word) || strings.Contains(word, choice)) {
			distance = min(distance, 2) // "url" means "base_url", not "model"
		}
		if best == "" || distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
