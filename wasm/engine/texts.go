package engine

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/wasm/longjson"
)

// A guest codes JSON's strings many times slower than this process, so it may have JSON in a split form: the JSON,
// a zero byte, and the texts of its long strings. Each of those is, in the JSON, the string "MARK START END", which
// says where among the texts it is. The guest chooses MARK at random, so that no other string looks like that.

var errMalformedSplit = errors.New("it called join_json with a place outside its texts")

// splitJSON returns the JSON of the split form, and writes its texts.
func splitJSON(texts *bytes.Buffer, data []byte, mark uint64) []byte {
	texts.Grow(len(data))
	return longjson.Replace(data, func(literal []byte) string {
		start := texts.Len()
		texts.Write(longjson.AppendText(texts.AvailableBuffer(), literal))
		return fmt.Sprintf(`"%016x %d %d"`, mark, start, texts.Len())
	})
}

// joinJSON undoes splitJSON. It gives up past limit bytes, since many strings may name one text.
func joinJSON(data *bytes.Buffer, split []byte, mark, limit uint64) error {
	outline, texts, _ := bytes.Cut(split, []byte{0})
	opening := fmt.Appendf(nil, `"%016x `, mark)
	for {
		before, after, found := bytes.Cut(outline, opening)
		if data.Write(before); !found {
			return nil
		}
		var place []byte
		place, outline, _ = bytes.Cut(after, []byte(`"`))
		from, to, _ := strings.Cut(string(place), " ")
		start, badStart := strconv.ParseUint(from, 10, 32)
		end, badEnd := strconv.ParseUint(to, 10, 32)
		if badStart != nil || badEnd != nil || start > end || end > uint64(len(texts)) {
			return errMalformedSplit
		}
		if data.Write(longjson.AppendLiteral(data.AvailableBuffer(), texts[start:end])); uint64(data.Len()) > limit {
			return sandbox.ErrMemoryLimit
		}
	}
}

// scratches keep their pages warm from call to call, and are let go at rest.
var scratches = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func withScratch(run func(stack []uint64, scratch *bytes.Buffer)) func([]uint64) {
	return func(stack []uint64) {
		scratch := scratches.Get().(*bytes.Buffer)
		defer scratches.Put(scratch)
		scratch.Reset()
		run(stack, scratch)
	}
}

func (r *runner) textImports() []hostFunction {
	return []hostFunction{
		{"split_json", "iiI:I", withScratch(func(s []uint64, texts *bytes.Buffer) {
			outline := splitJSON(texts, r.guestBytes(s[0], s[1]), s[2])
			s[0] = r.kernel.put(outline, []byte{0}, texts.Bytes())
		})},
		{"join_json", "iiI:I", withScratch(func(s []uint64, data *bytes.Buffer) {
			if err := joinJSON(data, r.guestBytes(s[0], s[1]), s[2], r.budget.limit); err != nil {
				panic(err)
			}
			s[0] = r.kernel.put(data.Bytes())
		})},
	}
}
