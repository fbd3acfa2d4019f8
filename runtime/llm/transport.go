package llm

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// smallBody is the size up to which a request leaves in one write, headers and all.
const smallBody = 60 << 10

func newHTTPClient() *http.Client {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	return &http.Client{
		CheckRedirect: followWithinHost,
		Transport: &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			DialContext:       dialer.DialContext,
			ForceAttemptHTTP2: true, // a custom dialer turns it off
			// Requests share one HTTP/2 connection, so a dead one must be noticed.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			TLSHandshakeTimeout: 30 * time.Second,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     90 * time.Second,
			WriteBufferSize:     smallBody + 4<<10,
		},
	}
}

// followWithinHost keeps the key, the headers and the conversation from going anywhere but where they were sent.
func followWithinHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.Method != first.Method || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// setBody makes pieces the request's body. They are joined only when small: net/http sends the headers ahead, in a
// packet of their own, unless the body is one slice.
func setBody(req *http.Request, pieces [][]byte) {
	req.ContentLength = 0
	for _, piece := range pieces {
		req.ContentLength += int64(len(piece))
	}
	open := func() io.ReadCloser {
		unread := net.Buffers(slices.Clone(pieces))
		return io.NopCloser(&unread)
	}
	if req.ContentLength <= smallBody {
		joined := bytes.Join(pieces, nil)
		open = func() io.ReadCloser { return io.NopCloser(bytes.NewReader(joined)) }
	}
	req.Body = open()
	req.GetBody = func() (io.ReadCloser, error) { return open(), nil }
}
