package mcpclient

import (
	"strings"
	"sync"
)

// tail keeps the end of a program's output.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	const size = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	if excess := len(t.text) - size; excess > 0 {
		t.text, t.cut = append(t.text[:0], t.text[excess:]...), true
	}
	return len(data), nil
}

// report returns the output as the end of a sentence, or "".
func (t *tail) report() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if t.cut { // half a word may be half a secret, which redaction would miss
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "; its last output was:\n" + text
}
