package llm

import (
	"io"

	"mcp-agent/runtime/config"
)

// Queued counts the requests that wait for a slot.
func (c *Client) Queued() (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.slots {
		s.mu.Lock()
		count += len(s.live) + len(s.others)
		s.mu.Unlock()
	}
	return count
}

// ReadReply parses a response's body without a server, which fuzzing has no time for.
func ReadReply(api string, body io.Reader, req Request) (Reply, error) {
	return readReply(body, newReplyBuilder(apis[api].API, &req), func() {})
}

// Route returns the API and the address that a model would be asked at, without asking it.
func Route(model config.Model) (string, error) {
	e, err := newEndpoint(model, nil)
	if err != nil {
		return "", err
	}
	return e.API + " " + e.format(0).api.Address(e.base), nil
}
