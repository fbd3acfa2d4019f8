package agent

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// A word of the query weighs this much where it is found.
const (
	inName        = 4
	inDescription = 1
)

// rank returns the tools that fit a query, the best first. Rare words, and words in a name, count most.
// One word of several in a description is taken for chance, and so is a score far below the best.
func rank(candidates []*tools.Entry, servers []tools.Server, query string) []*tools.Entry {
	query = tools.Clip(query, 500)
	words := searchWords(query)
	aboutServer := map[string]string{}
	for _, server := range servers {
		aboutServer[server.Name] = server.Description
	}
	weights := make([]map[string]float64, len(candidates))
	toolsWith := map[string]int{}
	for i, tool := range candidates {
		weights[i] = map[string]float64{}
		name, description := searchWords(tool.FullName), searchWords(tool.Description+" "+aboutServer[tool.Server])
		for _, word := range words {
			switch {
			case slices.ContainsFunc(name, func(part string) bool { return matchesInName(word, part) }):
				weights[i][word] = inName
			case slices.Contains(description, word):
				weights[i][word] = inDescription
			default:
				continue
			}
			toolsWith[word]++
		}
	}
	scores, best := map[*tools.Entry]float64{}, 0.0
	for i, tool := range candidates {
		evidence := 0.0
		for _, word := range words {
			if weight := weights[i][word]; weight > 0 {
				evidence += weight
				scores[tool] += weight * math.Log(1+float64(len(candidates))/float64(toolsWith[word]))
			}
		}
		if evidence == inDescription && len(words) > 1 {
			scores[tool] = 0
		}
		best = max(best, scores[tool])
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(query, ",", " ")) {
		for _, tool := range candidates {
			if strings.EqualFold(name, tool.FullName) || strings.EqualFold(name, llm.ToolName(tool.Server, tool.Name)) {
				scores[tool] = math.Inf(1)
			}
		}
	}
	matches := slices.DeleteFunc(slices.Clone(candidates), func(tool *tools.Entry) bool { return scores[tool] <= best/8 })
	slices.SortStableFunc(matches, func(a, b *tools.Entry) int { return cmp.Compare(scores[b], scores[a]) })
	return matches
}

// matchesInName also finds a word that a name shortens or runs together with another, as in repo or websearch.
func matchesInName(word, part string) bool {
	const shortest = 4
	return word == part || min(len(word), len(part)) >= shortest && (strings.Contains(part, word) || strings.HasPrefix(word, part))
}

// stopWords say nothing about a tool.
var stopWords = strings.Fields("a about an and any are as at be by can do for from how i in into is it me my of on or some that the this to tool tools what with")

// searchWords returns the distinct stems of a text. Chinese, which has no spaces, gives its pairs of characters.
func searchWords(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(separate(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		switch letters := []rune(strings.ToLower(word)); {
		case unicode.Is(unicode.Han, letters[0]) && len(letters) > 1:
			for i := range letters[1:] {
				words = append(words, string(letters[i:i+2]))
			}
		case !slices.Contains(stopWords, string(letters)):
			words = append(words, stem(string(letters)))
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// separate puts a space inside camelCase, and between Chinese and other scripts.
func separate(text string) string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsLower(previous) && unicode.IsUpper(r) || unicode.Is(unicode.Han, previous) != unicode.Is(unicode.Han, r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return spaced.String()
}

// stem drops an English ending, so that entity meets entities, and create meets creating.
func stem(word string) string {
	for _, ending := range []string{"ies", "ing", "es", "ed", "s", "e", "y"} {
		if rest, found := strings.CutSuffix(word, ending); found && len(rest) >= 3 && !strings.HasSuffix(word, "ss") {
			return rest
		}
	}
	return word
}
