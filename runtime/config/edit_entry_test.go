package config

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestARemovedEntryTakesOnlyItsOwnComments(t *testing.T) {
	isolate(t)
	const kept, removed = "[[mcp.servers]]\nendpoint = 'time'\n", "[[mcp.servers]]\n# inside\n\nendpoint = 'git' # beside\n"
	for before, want := range map[string]string{
		kept + "\n" + removed + "# below\n# below too":             kept,
		removed + "# below\n\n# above the next\n" + kept:           "\n# above the next\n" + kept,
		removed + "# above the next\n" + kept:                      "# above the next\n" + kept,
		kept + removed + "[mcp.servers.env]\nA = 'b'\n# below\n":   kept,
		kept + "# below the other\n\n" + removed + "\n# the end\n": kept + "# below the other\n\n# the end\n",
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			file := newFile(t, strings.ReplaceAll(before, "\n", newline))
			harness.Check(t, editing(file).RemoveServer("git"))
			equal(t, read(t, file), strings.ReplaceAll(want, "\n", newline))
		}
	}
}
