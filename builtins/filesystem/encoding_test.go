package filesystem

import (
	"strings"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

const gbkTable = "\xd0\xf2\xba\xc5,\xcf\xee\xc4\xbf\r\n1,\xb2\xe8\r\n" // 序号,项目 and 1,茶

func TestEncodingIsNamedAndNeverGuessed(t *testing.T) {
	f := newFixture(t, tools.AcceptEdits, harness.Files{"t.csv": gbkTable, "plain.txt": "a,b\n"})
	f.Fails("read_file", args{"path": "t.csv"}, `not UTF-8; give its encoding, such as "gbk"`)
	f.Gives("read_file", args{"path": "t.csv", "encoding": "GB2312"}, "序号,项目\r\n1,茶\r\n")
	f.Gives("read_file", args{"path": "t.csv", "encoding": "gbk", "offset": -1}, "1,茶\r\n")
	f.Shows("read_file", args{"path": "t.csv", "encoding": "utf-8"}, "bytes that are not valid utf-8")
	f.Fails("read_file", args{"path": "t.csv", "encoding": "klingon"}, `no encoding "klingon"`)

	f.Shows("search_files", args{"text": "茶"}, "Nothing found.\n[Not fully read: t.csv: it is not valid UTF-8, so only ASCII could be found; give its encoding")
	f.Shows("search_files", args{"text": "a,"}, "plain.txt:1: a,b\n[Not fully read: t.csv")
	f.Gives("search_files", args{"text": "茶", "encoding": "gbk"}, "t.csv:2: 1,茶")

	f.Fails("edit_file", args{"path": "t.csv", "old": "1", "new": "2"}, "give its encoding")
	f.Fails("edit_file", args{"path": "t.csv", "old": "1", "new": "二", "encoding": "utf-8"}, "not valid utf-8")
	f.Fails("edit_file", args{"path": "t.csv", "old": "茶", "new": "🍵", "encoding": "gbk"}, "gbk has no '🍵'")
	f.Fails("write_file", args{"path": "t.csv", "content": "茶"}, "give its encoding")
	f.holds("t.csv", gbkTable)
	f.Gives("edit_file", args{"path": "t.csv", "old": "1,茶", "new": "1,茶\n2,目", "encoding": "gbk"}, "Edited t.csv at line 2.")
	f.holds("t.csv", gbkTable+"2,\xc4\xbf\r\n")
}

// The second byte of 表 in Shift JIS is a backslash.
func TestEditNeverCutsACharacterOfAnotherEncoding(t *testing.T) {
	f := newFixture(t, tools.AcceptEdits, harness.Files{"f": "\x95\x5c"})
	f.Fails("edit_file", args{"path": "f", "old": `\`, "new": "/"}, "give its encoding")
	f.Fails("edit_file", args{"path": "f", "old": `\`, "new": "/", "encoding": "shift_jis"}, "not in it")
	f.holds("f", "\x95\x5c")
}

func TestRewriteKeepsMarkEncodingAndLineEnds(t *testing.T) {
	f := newFixture(t, tools.AcceptEdits, nil)
	for _, c := range []struct{ before, content, encoding, after string }{
		{"\ufeffa\r\nb\r\n", "茶\nc\n", "", "\ufeff茶\r\nc\r\n"},
		{"\ufeffa", "\ufeffb", "utf-8", "\ufeffb"},
		{"\xff\xfea\x00\r\x00\n\x00", "b\n", "", "\xff\xfeb\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a", "b", "", "\xfe\xff\x00b"},
		{"\xff\xfea\x00", "b", "utf-8", "b"},
		{"a\rb\r", "c\n", "", "c\r"},
		{"a\nb\nc\r\n", "d\n", "", "d\n"},
		{"a\n", "b\r\n", "", "b\r\n"},
		{gbkTable, "茶\n", "gbk", "\xb2\xe8\r\n"},
		{gbkTable, "茶\n", "utf-8", "茶\r\n"},
		{"", "a", "utf-16le", "\xff\xfea\x00"},
		{"\x00\xff\r\n", "a\n", "", "a\n"},
	} {
		f.save("f", c.before)
		f.Shows("write_file", args{"path": "f", "content": c.content, "encoding": c.encoding}, "Wrote")
		f.holds("f", c.after)
	}
	f.Call("write_file", args{"path": "new", "content": "é\n", "encoding": "latin1"})
	f.holds("new", "\xe9\n")
}

func TestLongLineOfUTF8IsNotTakenForAnotherEncoding(t *testing.T) {
	f := newFixture(t, tools.Default, harness.Files{"f": strings.Repeat("文", scanBuffer)})
	for _, text := range []string{"x", "xy", "xyz"} {
		f.Gives("search_files", args{"text": text}, "Nothing found.")
	}
}
