package language

import (
	"strings"
	"testing"
)

func FuzzPatterns(f *testing.F) {
	for _, pattern := range []string{`[[\p{L}--[a-z]][0-9]]`, `[^\q{a|bc|}&&\p{RGI_Emoji}]`, `[a-`, `\p{`, `[\q{\}`, `(?<=a)+(?`, `\`} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		plain, problem := WithoutClassSets(pattern)
		if !strings.ContainsAny(pattern, `[\`) && (plain != pattern || problem != "") {
			t.Errorf("%q has no class, and became %q %s", pattern, plain, problem)
		}
		if problem := patternError(pattern, "u"); problem != "" && !strings.ContainsAny(pattern, `(\`) {
			t.Errorf("%q has no group or escape: %s", pattern, problem)
		}
	})
}
