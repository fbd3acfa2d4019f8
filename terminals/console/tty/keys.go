package tty

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"time"
	"unicode"
)

const (
	// escapeWait tells the Esc key from the start of a sequence.
	escapeWait = 50 * time.Millisecond
	// pasteWait ends a paste whose closing mark got lost.
	pasteWait = 5 * time.Second
	pasteEnd  = "\x1b[201~"
	escape    = 0x1b
)

// Key is a key by Name, such as "up", "ctrl+a" or "alt+enter", or else Text that was typed or pasted.
type Key struct{ Name, Text string }

// Keys decodes a terminal's input. The channel is closed when the input ends.
func Keys(input io.Reader) <-chan Key {
	d := &decoder{chunks: make(chan []byte)}
	d.input = bufio.NewReader(d)
	keys := make(chan Key, 256)
	go d.fill(input)
	go func() {
		defer close(keys)
		for {
			r, _, err := d.input.ReadRune()
			if err != nil {
				return
			}
			keys <- d.key(r)
		}
	}()
	return keys
}

// decoder reads through a channel, since it must be able to give up waiting.
type decoder struct {
	chunks chan []byte
	rest   []byte
	input  *bufio.Reader
}

func (d *decoder) fill(input io.Reader) {
	defer close(d.chunks)
	buffer := make([]byte, 4096)
	for {
		count, err := input.Read(buffer)
		if count > 0 {
			d.chunks <- bytes.Clone(buffer[:count])
		}
		if err != nil {
			return
		}
	}
}

func (d *decoder) Read(into []byte) (int, error) {
	if len(d.rest) == 0 {
		if d.rest = <-d.chunks; d.rest == nil {
			return 0, io.EOF
		}
	}
	count := copy(into, d.rest)
	d.rest = d.rest[count:]
	return count, nil
}

// next returns the byte that follows, if it comes in time.
func (d *decoder) next(wait time.Duration) (byte, bool) {
	if d.input.Buffered()+len(d.rest) == 0 {
		select {
		case d.rest = <-d.chunks:
		case <-time.After(wait):
			return 0, false
		}
	}
	b, err := d.input.ReadByte()
	return b, err == nil
}

func (d *decoder) key(r rune) Key {
	switch {
	case r == escape:
		return d.escaped()
	case r == '\r' || r == '\n':
		return Key{Name: "enter"}
	case r == '\t':
		return Key{Name: "tab"}
	case r == '\b' || r == 0x7f:
		return Key{Name: "backspace"}
	case r < ' ':
		return Key{Name: "ctrl+" + string(unicode.ToLower('@'+r))}
	}
	return Key{Text: string(r)}
}

func (d *decoder) escaped() Key {
	b, more := d.next(escapeWait)
	switch {
	case !more || b == escape:
		if more {
			_ = d.input.UnreadByte() // it has just been read
		}
		return Key{Name: "esc"}
	case b != '[' && b != 'O':
		key := d.key(rune(b))
		return Key{Name: "alt+" + key.Name + key.Text}
	}
	var sequence []byte
	for final := false; !final; final = b >= '@' || b < ' ' {
		if b, more = d.next(escapeWait); !more {
			return Key{}
		}
		sequence = append(sequence, b)
	}
	if string(sequence) == "200~" {
		return Key{Text: d.paste()}
	}
	return Key{Name: sequenceName(string(sequence))}
}

func (d *decoder) paste() string {
	var pasted []byte
	for !bytes.HasSuffix(pasted, []byte(pasteEnd)) {
		b, more := d.next(pasteWait)
		if !more {
			break
		}
		pasted = append(pasted, b)
	}
	text := strings.ToValidUTF8(strings.TrimSuffix(string(pasted), pasteEnd), string(unicode.ReplacementChar))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

func sequenceName(sequence string) string {
	switch sequence {
	case "A":
		return "up"
	case "B":
		return "down"
	case "C":
		return "right"
	case "D":
		return "left"
	case "H", "1~", "7~":
		return "home"
	case "F", "4~", "8~":
		return "end"
	case "3~":
		return "delete"
	case "Z":
		return "shift+tab"
	case "1;3C", "1;5C":
		return "alt+f"
	case "1;3D", "1;5D":
		return "alt+b"
	case "13;2u", "27;2;13~": // Shift-Enter, where the terminal tells it apart
		return "alt+enter"
	}
	return ""
}
