package llm_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"mcp-agent/runtime/llm"
)

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	equal(t, llm.ToolName("file-system", "read_file"), "file-system__read_file")
	equal(t, llm.ToolName("my.server", "get"), "my_server__get_2f7a10ccda")
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	long := strings.Repeat("n", 70)
	parts := []string{"", "a", "b", "a_", "_b", "a__b", "b__a", "my.server", "my_server", "my server", "数据库", "文件夹", long + "1", long + "2"}
	seen := map[string]bool{}
	for _, server := range parts {
		for _, tool := range parts {
			name := llm.ToolName(server, tool)
			if !valid.MatchString(name) || seen[name] {
				t.Errorf("%q and %q give %q", server, tool, name)
			}
			seen[name] = true
		}
	}
}

// sentSchema returns a tool's parameters, byte for byte as a provider gets them.
func sentSchema(t *testing.T, schema string) string {
	p, req := newProvider(t, say("Hi")), hello()
	req.Tools = llm.EncodeTools([]llm.ToolSpec{{Name: "f", Schema: []byte(schema)}})
	mustChat(t, p.client(), req)
	_, rest, _ := strings.Cut(p.last().raw, `"parameters":`)
	sent, _, _ := strings.Cut(rest, `}}],"messages"`)
	return sent
}

func inObject(properties string) string { return `{"type":"object","properties":{` + properties + `}}` }

func TestSchemasAreMended(t *testing.T) {
	empty := inObject("")
	ordered := inObject(`"z":{"type":"integer","maximum":9007199254740993},"$ref":{"default":{"$ref":"x"}},"type":{"enum":["a,b:}"]}`)
	for name, test := range map[string]struct{ schema, want string }{
		"none":            {"", empty},
		"invalid":         {"{", empty},
		"empty type":      {`{"type":"","properties":null,"required":null}`, `{"properties":{},"type":"object"}`},
		"left as written": {ordered, ordered},
		"missing parts": {inObject(`"a":{"type":["array","null"]},"b":{"anyOf":[{"type":"object"}],"required":true},"c":true`),
			inObject(`"a":{"type":["array","null"],"items":{}},"b":{"anyOf":[` + empty + `]},"c":{}`)},
		"references": {`{"$schema":"x","type":"object","$defs":{"a/b":{"type":"array","description":"old"}},"properties":{"a":{"$ref":"#/$defs/a~1b","description":"new"},"b":{"$ref":"#/properties/a"}}}`,
			inObject(`"a":{"type":"array","description":"new","items":{}},"b":{"type":"array","description":"new","items":{}}`)},
		"root reference": {`{"$ref":"#/definitions/A","definitions":{"A":` + inObject(`"a":{}`) + `}}`, inObject(`"a":{}`)},
		"cycle": {`{"type":"object","properties":{"tree":{"$ref":"#/$defs/N"},"self":{"$ref":"#"}},"$defs":{"N":` + inObject(`"next":{"$ref":"#/$defs/N"}`) + `}}`,
			inObject(`"tree":` + inObject(`"next":`+empty) + `,"self":` + empty)},
		"lost references": {inObject(`"a":{"$ref":"#/nowhere"},"b":{"$ref":"other.json","description":"d"}`), inObject(`"a":{},"b":{"description":"d"}`)},
	} {
		t.Run(name, func(t *testing.T) { equal(t, sentSchema(t, test.schema), test.want) })
	}
}

func TestReferencesCannotBlowASchemaUp(t *testing.T) {
	definitions := []string{`"d40":{"type":"string"}`}
	for i := range 40 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":`, i)+inObject(fmt.Sprintf(`"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[1]d"}`, i+1)))
	}
	sent := sentSchema(t, `{"$ref":"#/$defs/d0","$defs":{`+strings.Join(definitions, ",")+`}}`)
	equal(t, len(sent) < 100_000 && !strings.Contains(sent, "$ref"), true)
}

func TestQuotedValuesAreConvertedOnlyWhereAStringIsExcluded(t *testing.T) {
	const schema = `{"type":"object","$defs":{"N":{"type":"number"},"Loop":{"$ref":"#/$defs/Loop"}},"properties":{
		"tags":{"type":"array","items":{"type":"string"}}, "limit":{"type":"integer"}, "on":{"type":"boolean"}, "name":{"type":"string"},
		"either":{"type":["integer","string"]}, "any":{}, "maybe":{"anyOf":[{"$ref":"#/$defs/N"},{"type":"null"}]}, "level":{"enum":[1,2]},
		"open":{"anyOf":[{"type":"integer"},{}]}, "loop":{"$ref":"#/$defs/Loop"}, "pair":{"type":"array","prefixItems":[{"type":"string"},{"type":"integer"}]},
		"rows":{"type":"array","items":{"type":"object","additionalProperties":{"type":"integer"}}}}}`
	for args, want := range map[string]string{
		`{"tags":"[\"a\",\"1\"]","limit":"5"}`:                           `{"tags":["a","1"],"limit":5}`,
		`{"on":"True","maybe":" 1.5","level":"2"}`:                       `{"on":true,"maybe":1.5,"level":2}`,
		`{"limit":"9007199254740993","maybe":"null","x":1.0}`:            `{"limit":9007199254740993,"maybe":null,"x":1.0}`,
		`{"rows":"[{\"n\":\"1\"}]","pair":["1","2"]}`:                    `{"rows":[{"n":1}],"pair":["1",2]}`,
		`{ "name":"5", "either":"5", "any":"5", "open":"5", "new":"5" }`: "",
		`{"limit":"1.5","tags":"[a","on":"1","maybe":"007","loop":"5"}`:  "",
		`{"limit":"five","name":""}`:                                     "",
		`{"limit":"5"`:                                                   "",
	} {
		if want == "" {
			want = args
		}
		equal(t, string(llm.CoerceArguments([]byte(schema), []byte(args))), want)
	}
}

func TestARootsBranchesAreFoldedIntoItsProperties(t *testing.T) {
	const id, name = `"id":{"type":"integer"}`, `"name":{"type":"string"}`
	for schema, want := range map[string]string{
		`{"anyOf":[{"properties":{` + id + `},"required":["id"]},{"$ref":"#/$defs/N"}],"$defs":{"N":{"properties":{` + name + `},"required":["name"]}}}`: `{"properties":{` + id + "," + name +
			`},"description":"Give one of these sets of arguments: (id) or (name).","type":"object"}`,
		`{"type":"object","properties":{` + id + `},"required":["id"],"allOf":[{"allOf":[{"properties":{` + name + `},"required":["name"]}]}],"not":{}}`: `{"type":"object","properties":{` + id + "," + name +
			`},"required":["id","name"]}`,
		`{"oneOf":[{"properties":{"op":{"const":"a"}},"required":["op"]},{"properties":{"op":{"const":"b"}},"required":["op"]}]}`: `{"properties":{"op":{"anyOf":[{"const":"a"},{"const":"b"}]}},` +
			`"required":["op"],"type":"object"}`,
		`{"anyOf":7,"enum":[{}]}`: `{"properties":{},"type":"object"}`,
	} {
		equal(t, sentSchema(t, schema), want)
	}
}

func TestNullAndEmptyAreLeftOutWhereTheyCannotBeMeant(t *testing.T) {
	const schema = `{"type":"object","required":["path"],"properties":{
		"path":{"type":"integer"}, "limit":{"type":"integer"}, "text":{"type":"string"}, "mode":{"enum":["a"]}, "day":{"type":"string","format":"date"},
		"code":{"type":"string","pattern":"^[a-z]+$"}, "name":{"type":"string","minLength":1}, "maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]},
		"old":{"type":"integer","nullable":true}, "any":{}, "rows":{"type":"array","items":{"type":"object","properties":{"n":{"type":"integer"}}}}}}`
	for args, want := range map[string]string{
		`{"limit":null,"text":null,"mode":"","day":"","code":"","name":"","maybe":""}`: `{}`,
		`{"limit":"","rows":[{"n":null},null]}`:                                        `{"rows":[{},null]}`,
		`{"path":null,"text":"","maybe":null,"old":null,"any":null,"new":null}`:        "",
	} {
		equal(t, string(llm.CoerceArguments([]byte(schema), []byte(args))), cmp.Or(want, args))
	}
}
