package main

import "testing"

func TestCount(t *testing.T) {
	for text, want := range map[string]counts{
		"":                      {0, 0, 0},
		"don't stop - it's 3.5": {4, 1, 21},
		"one\ntwo\n":            {2, 2, 8},
		"\uFEFFone\r\ntwo\r\n":  {2, 2, 8},
		"a\n\nb":                {2, 3, 4},
		"你好，世界。":                {4, 1, 6},
		"用Go写，Rust也行":           {6, 1, 11},
		"yes，no":                {2, 1, 6},
		"안녕하세요 세계":              {2, 1, 8},
	} {
		if got := count(text); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}
