package engine

import (
	"bytes"
	"errors"
	"fmt"

	"mcp-agent/runtime/longjson"
	"mcp-agent/runtime/sandbox"
)

// A guest codes JSON's strings many times slower than this process, so it may have JSON in a split form: the JSON,
// a zero byte, and the texts of its long strings. Each of those is, in the JSON, the string "MARK START END", which
// says where among the texts it is. The guest chooses MARK at random, so that no other string looks like that.

var errMalformedSplit = errors.New("it called join_json with a place outside its texts")

// splitJSON returns the two parts of the split form.
func splitJSON(data []byte, mark uint64) (outline, texts []byte) {
	outline = longjson.Replace(data, func(literal []byte) string {
		start := len(texts)
		if texts == nil {
			texts = make([]byte, 0, len(data))
		}
		texts = longjson.AppendText(texts, literal)
		return fmt.Sprintf(`"%016x %d %d"`, mark, start, len(texts))
	})
	return outline, texts
}

// joinJSON undoes splitJSON. It gives up past limit bytes, since many strings may name one text.
func joinJSON(split []byte, mark, limit uint64) (data []byte, err error) {
	outline, texts, _ := bytes.Cut(split, []byte{0})
	opening := fmt.Appendf(nil, `"%016x `, mark)
	for {
		before, after, found := bytes.Cut(outline, opening)
		if data = append(data, before...); !found {
			return data, nil
		}
		var place []byte
		var start, end uint
		place, outline, _ = bytes.Cut(after, []byte(`"`))
		if _, err := fmt.Sscan(string(place), &start, &end); err != nil || start > end || end > uint(len(texts)) {
			return nil, errMalformedSplit
		}
		if data = append(data, encode(string(texts[start:end]))...); uint64(len(data)) > limit {
			return nil, sandbox.ErrMemoryLimit
		}
	}
}

func (r *runner) textImports() []hostFunction {
	return []hostFunction{
		{"split_json", "iiI:I", func(s []uint64) {
			outline, texts := splitJSON(r.guestBytes(s[0], s[1]), s[2])
			s[0] = r.kernel.put(outline, []byte{0}, texts)
		}},
		{"join_json", "iiI:I", func(s []uint64) {
			data, err := joinJSON(r.guestBytes(s[0], s[1]), s[2], r.budget.limit)
			if err != nil {
				panic(err)
			}
			s[0] = r.kernel.put(data)
		}},
	}
}
