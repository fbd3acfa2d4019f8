// Command wordcount is a sample plugin: an ordinary program that reads JSON and prints JSON.
// Build it, and the running agent has the tool wordcount.run:
//
//	GOOS=wasip1 GOARCH=wasm go build -o ../wordcount.wasm .
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"
)

type counts struct {
	Words      int `json:"words"`
	Lines      int `json:"lines"`
	Characters int `json:"characters"`
}

func main() {
	var input struct{ Text *string }
	if err := json.NewDecoder(os.Stdin).Decode(&input); err != nil || input.Text == nil {
		fmt.Fprintln(os.Stderr, `wordcount takes {"text": "…"}`)
		os.Exit(1)
	}
	output, _ := json.Marshal(count(*input.Text)) // only numbers
	fmt.Println(string(output))
}

// count takes a word to be what lies between spaces, if that has a letter or a digit. Chinese and Japanese are
// written without spaces, so each of their characters is a word, and their punctuation ends one.
func count(text string) counts {
	var c counts
	inWord, previous := false, '\n'
	for _, r := range strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(text) {
		c.Characters++
		if previous == '\n' {
			c.Lines++
		}
		previous = r
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || r == 'ー':
			c.Words++
			inWord = false
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			if !inWord {
				c.Words++
			}
			inWord = true
		case unicode.IsSpace(r) || r == '—' || r > '\u3000' && unicode.IsPunct(r):
			inWord = false
		}
	}
	return c
}
