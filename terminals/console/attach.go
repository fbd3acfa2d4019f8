package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
)

// attachCommand is the console's own, since only its user sits at the machine whose files it reads.
var attachCommand = chat.Command{Name: "attach", Usage: "FILE", Help: "Send a file with your next message"}

// sender hands the console's lines to the agent, with the files that /attach has chosen.
type sender struct {
	service *chat.Service
	// dir returns where attachments are saved.
	dir func() string

	mu      sync.Mutex
	waiting []events.Attachment
}

func isWord(text, wanted string) (rest string, is bool) {
	word, rest, slashed := events.SplitCommand(text)
	return rest, slashed && strings.EqualFold(word, wanted)
}

func isCommand(text string) bool {
	_, attaches := isWord(text, attachCommand.Name)
	return attaches || chat.IsCommand(text)
}

func (s *sender) complete(text string) []chat.Completion {
	completions := s.service.Complete(text)
	if own := "/" + attachCommand.Name; text != "" && strings.HasPrefix(own, strings.ToLower(text)) {
		completions = append(completions, chat.Completion{Text: own, Help: string(attachCommand.Help)})
	}
	return completions
}

// receive is chat.Service.Receive for a line of the console.
func (s *sender) receive(ctx context.Context, text string) (chat.Receipt, error) {
	if path, attaches := isWord(text, attachCommand.Name); attaches {
		reply, err := s.attach(path)
		return chat.Receipt{Reply: reply}, err
	}
	message := incoming(text)
	if chat.IsCommand(text) {
		receipt, err := s.service.Receive(ctx, message)
		if _, helps := isWord(text, "help"); helps {
			receipt.Reply += fmt.Sprintf("\n- `/%s %s` %s", attachCommand.Name, attachCommand.Usage, attachCommand.Help)
		}
		return receipt, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	message.Attachments = slices.Clone(s.waiting)
	receipt, err := s.service.Receive(ctx, message)
	if receipt.Event != 0 {
		s.waiting = nil
	}
	return receipt, err
}

// attach saves a copy of a file where the file tools reach it. With no path, it drops those that wait.
func (s *sender) attach(path string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if path == "" {
		s.waiting = nil
		return "Nothing is attached now. To attach a file: `/attach FILE`", nil
	}
	if _, err := os.Stat(config.ExpandHome(path)); errors.Is(err, fs.ErrNotExist) {
		path = unquote(path)
	}
	data, err := readAttachment(config.ExpandHome(path))
	if err != nil {
		return "", fmt.Errorf("nothing was attached: %w", err)
	}
	saved, err := channel.SaveAttachment(s.dir(), rand.Text(), filepath.Base(path), data)
	if err != nil {
		return "", fmt.Errorf("%s was not attached: %w", path, err)
	}
	s.waiting = append(s.waiting, saved)
	return fmt.Sprintf("`%s` goes with your next message.", saved.Name), nil
}

func readAttachment(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, events.MaxAttachment+1))
}

// unquote undoes what a terminal adds to the path of a file that is dragged into it.
func unquote(path string) string {
	if quote := path[:1]; len(path) > 1 && (quote == `"` || quote == "'") && strings.HasSuffix(path, quote) {
		return strings.ReplaceAll(path[1:len(path)-1], `'\''`, "'")
	}
	if filepath.Separator == '\\' {
		return path
	}
	return strings.NewReplacer(`\\`, `\`, `\`, "").Replace(path)
}
