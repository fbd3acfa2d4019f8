package llm

import (
	"bytes"
	"encoding/json"
)

// reasoningDetails gathers OpenRouter's blocks. A block's signature holds only for its whole text, so the pieces of
// a streamed one are joined.
type reasoningDetails []reasoningBlock

type reasoningBlock struct {
	fields object
	text   []byte
}

func (r *reasoningDetails) add(list json.RawMessage) {
	for _, raw := range elements(list) {
		piece := members(raw)
		if len(*r) == 0 || !(*r)[len(*r)-1].continuedBy(piece) {
			*r = append(*r, reasoningBlock{})
		}
		block := &(*r)[len(*r)-1]
		block.text = append(block.text, unquote(piece.get("text"))...)
		for _, field := range piece {
			if isSet(field.value) || block.fields.get(field.key) == nil {
				block.fields = block.fields.with(field.key, field.value)
			}
		}
	}
}

func (b *reasoningBlock) continuedBy(piece object) bool {
	const text = "reasoning.text"
	return unquote(b.fields.get("type")) == text && unquote(piece.get("type")) == text &&
		bytes.Equal(b.fields.get("index"), piece.get("index")) && !isSet(b.fields.get("signature"))
}

func (r reasoningDetails) encode() json.RawMessage {
	if len(r) == 0 {
		return nil
	}
	blocks := make([]json.RawMessage, len(r))
	for i, block := range r {
		if len(block.text) > 0 {
			block.fields = block.fields.with("text", appendJSON(nil, string(block.text)))
		}
		blocks[i] = block.fields.encode()
	}
	return encodeArray(blocks)
}
