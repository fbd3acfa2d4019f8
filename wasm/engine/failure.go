package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/sandbox"
)

var errPrintedTooMuch = fmt.Errorf("it passed its output limit of %d MiB", maxPrinted>>20)

// stream is a guest's standard output or error. Passing the limit ends the guest, which might ignore an errno.
type stream struct{ bytes.Buffer }

func (s *stream) Write(data []byte) (int, error) {
	if s.Len()+len(data) > maxPrinted {
		panic(errPrintedTooMuch)
	}
	return s.Buffer.Write(data)
}

// statusError is a failure that the guest reported itself.
type statusError struct {
	status uint32
	output string
}

func (e *statusError) Error() string { return fmt.Sprintf("it ended with status %d", e.status) }

// explain turns a failure into the guest's own message, or else into its cause and what the guest printed.
func (r *runner) explain(err error) error {
	message := string(r.kernel.block(r.kernel.failure))
	switch {
	case r.budget.exceeded, errors.Is(err, sandbox.ErrMemoryLimit):
		return sandbox.ErrMemoryLimit
	case errors.Is(err, errPrintedTooMuch):
		return errPrintedTooMuch
	case message != "":
		return errors.New(Excerpt(message))
	}
	cause, _, _ := strings.Cut(err.Error(), "\nwasm stack trace:")
	cause = strings.TrimSuffix(cause, " (recovered by wazero)")
	lines := []string{cause, Excerpt(r.stderr.String()), Excerpt(r.stdout.String())}
	if status, ok := errors.AsType[*statusError](err); ok {
		lines = append(lines, Excerpt(status.output))
	}
	return errors.New(strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"))
}

// Excerpt keeps both ends of a long text, since the reason for a crash may be at either.
func Excerpt(text string) string {
	const end = 2 << 10
	if text = strings.TrimSpace(text); len(text) > 2*end {
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:end], len(text)-2*end, text[len(text)-end:])
	}
	return strings.ToValidUTF8(text, "")
}
