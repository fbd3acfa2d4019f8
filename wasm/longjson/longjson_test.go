package longjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// Each ~ of the input stands for enough text to make its string long. encoding/json is the oracle.
func FuzzReplace(f *testing.F) {
	for _, seed := range []string{
		`{"a":"~","b":["short","~\n\"\\\/\b\f\r\t",{"~" :"阿达~"}]}`, `"~\u00e9\ud83d\ude00\ud83d \ude00\ud83d\u0041\ud83d"`,
		"\"~\xff\xe9\x98\\n\xbf\"", "\"~\n\"", "\"~\x1f~\"", `"~\x"`, `"~\u12g4"`, `"~\u+123"`, `"~\u12"`, `"~\`, `"~`, `"~\\"`,
		`["~" "~"]`, `{"~"}`, `["~":1]`, `~"~"`, "<a>&\b\f\x00", "a\u2028", "\u2029", `["\q","~"]`, "\"~\xa2\xdc\x80\x7f!#[]\"",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, seed []byte) {
		data := bytes.Replace(seed, []byte("~"), bytes.Repeat([]byte("x"), long), 8)
		if got, want := json.Valid(Outline(data)), json.Valid(data); got != want {
			t.Fatalf("the outline is valid: %t", got)
		}
		if want, _ := json.Marshal(string(seed)); !bytes.Equal(AppendLiteral(nil, seed), want) {
			t.Fatalf("the literal is %s, not %s", AppendLiteral(nil, seed), want)
		}
		recoded := Replace(data, func(literal []byte) string {
			var want string
			if err := json.Unmarshal(literal, &want); err != nil || string(AppendText(nil, literal)) != want {
				t.Fatalf("the text is %q, not %q: %v", AppendText(nil, literal), want, err)
			}
			again, _ := json.Marshal(want)
			return string(again)
		})
		var got, want any
		if json.Unmarshal(data, &want) == nil && (json.Unmarshal(recoded, &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("it became %q", recoded)
		}
	})
}

func TestOutlineEmptiesOnlyLongValues(t *testing.T) {
	fill := strings.NewReplacer("~", strings.Repeat(`阿达 said \"hi\"\n`, 100)).Replace
	if got := Outline([]byte(fill(`{"~" : "~", "b": ["c", "~"]}`))); string(got) != fill(`{"~" : "", "b": ["c", ""]}`) {
		t.Errorf("got %s", got)
	}
}
