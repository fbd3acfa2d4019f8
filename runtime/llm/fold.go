package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

// notAtRoot are the keywords that OpenAI and Anthropic refuse at the root of a tool's schema.
var notAtRoot = []string{"anyOf", "oneOf", "allOf", "enum", "const", "not"}

// foldRoot puts the branches of a root's anyOf, oneOf and allOf into its properties. The result takes all that the
// schema took and some more, so its description names the alternatives. The tool still checks its own arguments.
func foldRoot(schema []byte) []byte {
	root := gjson.ParseBytes(schema)
	if !slices.ContainsFunc(notAtRoot, func(keyword string) bool { return root.Get(keyword).Exists() }) {
		return schema
	}
	folded := folder{variants: map[string][]string{}}
	required := folded.add(root, 0)
	schema = []byte(mapJSON(root, func(key, value gjson.Result) string {
		if slices.Contains(notAtRoot, key.Str) {
			return ""
		}
		return value.Raw
	}))
	schema = provider.Set(schema, "properties", []byte(folded.properties()))
	if len(required) > 0 {
		schema = provider.Set(schema, "required", provider.Encode(required))
	}
	if len(folded.hints) > 0 {
		schema = provider.Set(schema, "description", provider.Encode(addLine(root.Get("description").Str, strings.Join(folded.hints, " "))))
	}
	return schema
}

type folder struct {
	names    []string
	variants map[string][]string // the distinct schemas of each property
	hints    []string
}

// add gathers the properties of a schema and its branches, and returns the names that every valid value has.
func (f *folder) add(schema gjson.Result, depth int) (required []string) {
	if depth > maxDepth {
		return nil
	}
	for name, property := range schema.Get("properties").ForEach {
		if f.variants[name.Str] == nil {
			f.names = append(f.names, name.Str)
		}
		f.variants[name.Str] = union(f.variants[name.Str], property.Raw)
	}
	for _, name := range schema.Get("required").Array() {
		required = union(required, name.String())
	}
	for _, branch := range schema.Get("allOf").Array() {
		required = union(required, f.add(branch, depth+1)...)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		required = union(required, f.addAlternatives(schema.Get(keyword).Array(), depth+1)...)
	}
	return required
}

func (f *folder) addAlternatives(branches []gjson.Result, depth int) (common []string) {
	var sets []string
	for i, branch := range branches {
		required := f.add(branch, depth)
		sets = union(sets, "("+strings.Join(required, ", ")+")")
		if i == 0 {
			common = required
		}
		common = slices.DeleteFunc(slices.Clone(common), func(name string) bool { return !slices.Contains(required, name) })
	}
	if len(sets) > 1 && !slices.Contains(sets, "()") {
		f.hints = append(f.hints, "Give one of these sets of arguments: "+strings.Join(sets, " or ")+".")
	}
	return common
}

func (f *folder) properties() string {
	members := make([]string, len(f.names))
	for i, name := range f.names {
		schema := f.variants[name][0]
		if len(f.variants[name]) > 1 {
			schema = `{"anyOf":[` + strings.Join(f.variants[name], ",") + "]}"
		}
		members[i] = string(provider.Encode(name)) + ":" + schema
	}
	return objectOf(members)
}

// union adds the items that list lacks.
func union(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
