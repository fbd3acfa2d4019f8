package llm

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// smallBody is the size up to which a request leaves in one write, headers and all.
	smallBody = 60 << 10
	// bulkWrite is how much of a larger one leaves at a time.
	bulkWrite = 256 << 10
)

func newHTTPClient() *http.Client {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	return &http.Client{
		CheckRedirect: followWithinHost,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dialer.DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return bulkConn{conn}, nil
			},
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

// bulkConn writes a body in large pieces. net/http bypasses its own buffer for a long body, and would then send it
// 32 KiB at a time through a buffer made for each request.
type bulkConn struct{ net.Conn }

var bulkBuffers = sync.Pool{New: func() any { return new([bulkWrite]byte) }}

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buffer, _ := bulkBuffers.Get().(*[bulkWrite]byte)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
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
