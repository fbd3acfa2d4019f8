package provider

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Append adds a value to a list, after a comma. The value must be made of strings, finite numbers and valid raw JSON,
// so that encoding it cannot fail.
func Append(list []byte, value any) []byte {
	out := bytes.NewBuffer(append(list, ','))
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return out.Bytes()[:out.Len()-len("\n")]
}

// Encode returns the JSON of a value that Append would take.
func Encode(value any) []byte { return Append(nil, value)[len(","):] }

// Set returns a valid JSON object with one member added or replaced, and the others as they were. The key is taken
// literally. An empty one, which sjson cannot name, is left out.
func Set(object []byte, key string, value []byte) []byte {
	if out, err := sjson.SetRawBytes(object, ":"+gjson.Escape(key), value); err == nil && key != "" {
		return out
	}
	return object
}

// IsObject reports whether text is a valid JSON object.
func IsObject(text string) bool { return gjson.Parse(text).IsObject() && json.Valid([]byte(text)) }

// DataURL returns the image as a data: address.
func (i Image) DataURL() string {
	return "data:" + i.MIME + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}

// Body puts a request together: the JSON object of its parameters with extra over them, its tools with those of
// extra, and under listKey the pieces of its list of messages.
func Body(parameters []byte, extra map[string]any, tools []byte, listKey string, list ...[]byte) ([][]byte, error) {
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		value, err := json.Marshal(extra[key])
		if err != nil {
			return nil, fmt.Errorf("extra_body.%s cannot be sent as JSON: %w", key, err)
		}
		switch key {
		case "messages", listKey:
		case "tools": // the provider's own, such as a web search
			for _, tool := range gjson.ParseBytes(value).Array() {
				tools = slices.Concat(tools, []byte(","+tool.Raw))
			}
		case "tool_choice", "parallel_tool_calls": // These are refused without tools.
			if len(tools) > 0 || extra["tools"] != nil {
				parameters = Set(parameters, key, value)
			}
		default:
			parameters = Set(parameters, key, value)
		}
	}
	pieces := append(make([][]byte, 0, 16), parameters[:len(parameters)-len("}")])
	if len(tools) > 0 {
		pieces = append(pieces, []byte(`,"tools":[`), tools[len(","):], []byte("]"))
	}
	pieces = append(pieces, []byte(`,"`+listKey+`":[`))
	first := len(pieces)
	for _, piece := range list {
		if len(piece) > 0 && len(pieces) == first {
			pieces = append(pieces, piece[len(","):])
		} else if len(piece) > 0 {
			pieces = append(pieces, piece)
		}
	}
	return append(pieces, []byte("]}")), nil
}

var markedEnd = []byte(`,"cache_control":{"type":"ephemeral"}}]}`)

// MarkForCache returns lists of messages in pieces, with Anthropic's cache mark on the last block of each. A list
// that is not empty must end in a message whose last member is its list of blocks.
func MarkForCache(lists ...[]byte) (pieces [][]byte) {
	for _, list := range lists {
		if len(list) > 0 {
			pieces = append(pieces, list[:len(list)-len("}]}")], markedEnd)
		}
	}
	return pieces
}
