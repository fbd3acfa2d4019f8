package longjson

import (
	"bytes"
	"encoding/json"
	"sync"
	"unicode/utf8"
)

// escapes has encoding/json's spelling of each byte that it does not leave as it is in valid text.
var escapes = sync.OnceValue(func() *[256]string {
	var table [256]string
	for b := range rune(utf8.RuneSelf) {
		if literal, _ := json.Marshal(string(b)); len(literal) > len(`"b"`) {
			table[b] = string(literal[1 : len(literal)-1])
		}
	}
	return &table
})

// AppendLiteral appends what json.Marshal would make of the text as a string. It decodes no characters.
func AppendLiteral(data, text []byte) []byte {
	if !utf8.Valid(text) || bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029")) {
		literal, _ := json.Marshal(string(text)) // a string cannot fail
		return append(data, literal...)
	}
	data = append(data, '"')
	table, done := escapes(), 0
	for at, b := range text {
		if table[b] != "" {
			data, done = append(append(data, text[done:at]...), table[b]...), at+1
		}
	}
	return append(append(data, text[done:]...), '"')
}
