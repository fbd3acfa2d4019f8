package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	// maxUnanswered is how many requests are taken in before reading waits for one to end.
	maxUnanswered = 256
	// drainTime is how long the requests that came before the end of the input have to finish.
	drainTime = 30 * time.Second
)

// stdio is one client on a pair of streams. The library's own parses each message five times more, does not bound a
// line, and cancels all calls at the end of the input, so that piped requests get no answer.
type stdio struct {
	server     *server.MCPServer
	unanswered chan struct{} // a token for each
	owed       sync.WaitGroup

	writing sync.Mutex
	out     io.Writer
	fail    context.CancelCauseFunc
}

var errInputEnded = errors.New("the input has ended")

// ServeStdio serves one client until its input or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	session := server.NewInProcessSession("stdio", nil)
	if err := s.mcp.RegisterSession(ctx, session); err != nil {
		return err
	}
	defer s.mcp.UnregisterSession(ctx, session.SessionID())
	serving, stop := context.WithCancelCause(s.mcp.WithContext(ctx, session))
	defer stop(nil)
	client := &stdio{server: s.mcp, unanswered: make(chan struct{}, maxUnanswered), out: out, fail: stop}
	go func() { stop(client.read(serving, in)) }()
	for serving.Err() == nil {
		select {
		case notification := <-session.ClientNotifications():
			client.write(notification)
		case <-serving.Done():
		}
	}
	for range maxUnanswered { // the calls end with their context, and must not outlive the tools
		client.unanswered <- struct{}{}
	}
	if err := context.Cause(serving); ctx.Err() == nil && !errors.Is(err, errInputEnded) {
		return err
	}
	return nil
}

func (c *stdio) read(ctx context.Context, in io.Reader) error {
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := readLine(lines)
		if len(bytes.TrimSpace(line)) > 0 {
			c.take(ctx, bytes.TrimPrefix(line, []byte("\uFEFF")))
		}
		if errors.Is(err, io.EOF) {
			defer time.AfterFunc(drainTime, func() { c.fail(errInputEnded) }).Stop()
			c.owed.Wait()
			return errInputEnded
		}
		if err != nil {
			return err
		}
	}
}

// readLine gives up at the limit. That ends the server, since no answer could name the request.
func readLine(lines *bufio.Reader) (line []byte, err error) {
	for {
		part, err := lines.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxMessage {
			return nil, errors.New(tooLarge)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

type takenKey struct{}

// noteTaken is the library's hook for a request that it knows by its id.
func noteTaken(ctx context.Context, _, _ any) error {
	if taken, ok := ctx.Value(takenKey{}).(func()); ok {
		taken()
	}
	return nil
}

// take starts on a message, and returns once a cancellation that follows would find it.
func (c *stdio) take(ctx context.Context, message []byte) {
	select {
	case c.unanswered <- struct{}{}:
	case <-ctx.Done():
		return
	}
	known := make(chan struct{})
	taken := sync.OnceFunc(func() { close(known) })
	c.owed.Add(1)
	paid := sync.OnceFunc(c.owed.Done)
	if isSubscription(message) { // it lasts as long as the client does
		paid()
	}
	go func() {
		if answer := c.server.HandleMessage(context.WithValue(ctx, takenKey{}, taken), message); answer != nil {
			c.write(answer)
		}
		taken()
		paid()
		<-c.unanswered
	}()
	<-known
}

func isSubscription(message []byte) bool {
	var request struct{ Method mcp.MCPMethod }
	return bytes.Contains(message, []byte("listen")) && json.Unmarshal(message, &request) == nil && request.Method == mcp.MethodSubscriptionsListen
}

func (c *stdio) write(message any) {
	line, err := json.Marshal(message)
	if err == nil {
		c.writing.Lock()
		_, err = c.out.Write(append(line, '\n'))
		c.writing.Unlock()
	}
	if err != nil {
		c.fail(err)
	}
}
