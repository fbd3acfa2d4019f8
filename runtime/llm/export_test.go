package llm

import "io"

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
