package tools

import (
	"encoding/json"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

const integerSchema = `{"properties": {
	"id": {"type": "integer"}, "text": {"type": "string"}, "either": {"type": ["integer", "string"]}, "any": {}, "a.b": {"type": "number"},
	"ids": {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
	"user": {"$ref": "#/$defs/user"}, "loop": {"$ref": "#/properties/loop"}
}, "$defs": {"user": {"additionalProperties": {"type": "integer"}}}}`

func TestLargeIntegersGoBackAsNumbers(t *testing.T) {
	fill := strings.NewReplacer("N", "7300000000000000123").Replace
	for args, want := range map[string]string{
		`{"id": "N", "text": "N"}`:                     `{"id": N, "text": "N"}`,
		`{"ids":[ "-N",null,"N" ],"user":{"id": "N"}}`: `{"ids":[ -N,null,N ],"user":{"id": N}}`,
		`{"a.b":"N","either":"N","any":"N"}`:           `{"a.b":N,"either":"N","any":"N"}`,
		`{"loop":"N","other":"N"}`:                     `{"loop":"N","other":"N"}`,
		`{"id":"0N","ids":["9007199254740991","+N"]}`:  `{"id":"0N","ids":["9007199254740991","+N"]}`,
	} {
		if got := restoreIntegers([]byte(fill(args)), []byte(integerSchema)); string(got) != fill(want) {
			t.Errorf("%s became %s", args, got)
		}
	}
}

func FuzzRestoreIntegers(f *testing.F) {
	harness.Seed(f, `{"id":"7300000000000000123","ids":[ "7300000000000000124" , 1],"user":{"\u0061":"\u00373000000000000000123"}}`)
	f.Fuzz(func(t *testing.T, args []byte) {
		if json.Valid(args) && args[0] == '{' {
			if got := restoreIntegers(args, []byte(integerSchema)); !json.Valid(got) {
				t.Errorf("%s became %s", args, got)
			}
		}
	})
}
