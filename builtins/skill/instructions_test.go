package skill

import (
	"testing"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

func TestArgumentsFillTheirPlaces(t *testing.T) {
	dir := tooltest.Folder(t, harness.Files{"a/SKILL.md": described("Moves.") + " $ARGUMENTS; $ARGUMENTS[1], $ARGUMENTS[0], $ARGUMENTS[2]; $1"})
	server, err := New([]string{dir}, dir, guard.Protected{})
	harness.Check(t, err)
	got, err := server.Skills()[0].Instructions("x {baseDir}")
	if want := "Body x {baseDir}; {baseDir}, x, $ARGUMENTS[2]; $1"; err != nil || got.Text != want {
		t.Errorf("got %q and %v, want %q", got.Text, err, want)
	}
}
