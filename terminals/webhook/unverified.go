package webhook

import (
	"errors"
	"io"
	"slices"
	"sync"

	"mcp-agent/runtime/events"
)

const (
	// unverifiedBudget is the memory for all bodies whose senders have yet to prove themselves.
	unverifiedBudget = 16 * events.MaxSize
	bodyPiece        = 32 << 10
)

// sparePieces takes those of dropped bodies, which as garbage would pile up to several times the budget.
var sparePieces = sync.Pool{New: func() any { return new([bodyPiece]byte) }}

var errCrowdedOut = errors.New("too many signed bodies are arriving at once, and this one stalled; send it again")

// unverifiedBodies holds the bodies whose signatures can be checked only at their end. Past the budget it drops the one
// that has been silent longest, so stalled senders cannot keep out one that is sending. The zero value is ready.
type unverifiedBodies struct {
	mu      sync.Mutex
	size    int
	partial []*partialBody // the longest silent first
}

// partialBody belongs to unverifiedBodies.mu.
type partialBody struct {
	pieces  [][]byte
	size    int
	dropped bool
}

// read returns a whole body, in pieces. It takes a length of -1 for one that is not known.
func (u *unverifiedBodies) read(from io.Reader, length int64) ([][]byte, error) {
	if length >= 0 && length <= bodyPiece || length > events.MaxSize {
		data, err := readBody(from, length, events.MaxSize)
		return [][]byte{data}, err
	}
	body, total := &partialBody{}, 0
	defer u.take(body)
	for {
		piece, err := readPiece(from)
		switch total += len(piece); {
		case total > events.MaxSize:
			return nil, events.ErrTooLarge
		case err != nil:
			return nil, malformed("the body could not be read: %v", err)
		case len(piece) < bodyPiece:
			if pieces, whole := u.take(body); whole {
				return append(pieces, piece), nil
			}
			return nil, errCrowdedOut
		case !u.add(body, piece):
			return nil, errCrowdedOut
		}
	}
}

// readPiece returns less than a whole piece only at the body's end. Unlike io.ReadFull, it tells that from a cut.
func readPiece(from io.Reader) (piece []byte, err error) {
	piece = sparePieces.Get().(*[bodyPiece]byte)[:0]
	for len(piece) < bodyPiece && err == nil {
		var count int
		count, err = from.Read(piece[len(piece):bodyPiece])
		piece = piece[:len(piece)+count]
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return piece, err
}

// add reports false if the body has been dropped.
func (u *unverifiedBodies) add(body *partialBody, piece []byte) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if body.dropped {
		return false
	}
	u.partial = append(slices.DeleteFunc(u.partial, func(other *partialBody) bool { return other == body }), body)
	body.pieces, body.size, u.size = append(body.pieces, piece), body.size+len(piece), u.size+len(piece)
	for u.size > unverifiedBudget {
		for _, piece := range u.partial[0].pieces {
			sparePieces.Put((*[bodyPiece]byte)(piece))
		}
		u.drop(u.partial[0])
	}
	return true
}

// take hands a body's pieces over, and frees its part of the budget.
func (u *unverifiedBodies) take(body *partialBody) (pieces [][]byte, whole bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	pieces, whole = body.pieces, !body.dropped
	u.drop(body)
	return pieces, whole
}

func (u *unverifiedBodies) drop(body *partialBody) {
	u.partial = slices.DeleteFunc(u.partial, func(other *partialBody) bool { return other == body })
	u.size -= body.size
	*body = partialBody{dropped: true}
}
