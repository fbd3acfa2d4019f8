package filesystem

import (
	"path/filepath"
	"strconv"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

func TestErrorGivesTheNameThatLooksTheSame(t *testing.T) {
	f := newFixture(t, tools.FullAccess, harness.Files{"Shot 9.41.07\u202fAM.png": "x", "Ann’s/a–b.txt": "x"})
	const shot = `"Shot 9.41.07\u202fAM.png"`
	f.Fails("read_file", args{"path": "Shot 9.41.07 AM.png"}, shot)
	f.Fails("move_file", args{"from": "Shot 9.41.07 AM.png", "to": "b"}, shot)
	f.Fails("delete_file", args{"path": "Shot 9.41.07 AM.png"}, shot)
	f.Fails("edit_file", args{"path": "Ann's/a-b.txt", "old": "x", "new": "y"}, strconv.Quote(filepath.FromSlash("Ann’s/a–b.txt")))
	f.Fails("list_directory", args{"path": "Ann's"}, `"Ann’s"`)
	f.Fails("search_files", args{"path": "Ann's"}, `"Ann’s"`)
	f.Gives("read_file", args{"path": "Shot 9.41.07\u202fAM.png"}, "x")
}

func TestErrorShowsTheNearMatch(t *testing.T) {
	f := newFixture(t, tools.AcceptEdits, harness.Files{"f": "first\r\n\tif ok {  \r\n\t\tsay(“it’s”) // 好，key\r\n"})
	for old, want := range map[string]string{
		"    if ok {\n        say(": `line 2 differs only in its blanks, quotes or dashes; it has "\tif ok {  \n\t\tsay("`,
		`say("it's")`:               `line 3 differs only in its blanks, quotes or dashes; it has "say(“it’s”)"`,
		"好,":                        `it has "好，"`, // and not the rest of the line
		"if not {":                  "read the file again",
	} {
		f.Fails("edit_file", args{"path": "f", "old": old, "new": "x"}, want)
	}
}
