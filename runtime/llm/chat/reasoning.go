package chat

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

// reasoningDetails gathers OpenRouter's blocks. A block's signature holds only for its whole text, so the pieces of
// a streamed one are joined.
type reasoningDetails []reasoningBlock

type reasoningBlock struct {
	object []byte
	text   []byte
}

func (r *reasoningDetails) add(piece gjson.Result) {
	if !piece.IsObject() {
		return
	}
	if len(*r) == 0 || !(*r)[len(*r)-1].continuedBy(piece) {
		*r = append(*r, reasoningBlock{object: []byte(piece.Raw), text: []byte(piece.Get("text").Str)})
		return
	}
	block := &(*r)[len(*r)-1]
	for key, value := range piece.ForEach {
		if key.Str == "text" {
			block.text = append(block.text, value.Str...)
		} else if isSet(value) {
			block.object = provider.Set(block.object, key.Str, []byte(value.Raw))
		}
	}
}

func (b *reasoningBlock) continuedBy(piece gjson.Result) bool {
	const text = "reasoning.text"
	block := gjson.ParseBytes(b.object)
	return block.Get("type").Str == text && piece.Get("type").Str == text &&
		block.Get("index").Raw == piece.Get("index").Raw && !isSet(block.Get("signature"))
}

func (r reasoningDetails) encode() json.RawMessage {
	if len(r) == 0 {
		return nil
	}
	blocks := make([]json.RawMessage, len(r))
	for i, block := range r {
		blocks[i] = block.object
		if len(block.text) > 0 {
			blocks[i] = provider.Set(block.object, "text", provider.Encode(string(block.text)))
		}
	}
	return provider.Encode(blocks)
}
