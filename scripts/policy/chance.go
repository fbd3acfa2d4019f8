package policy

import (
	crypto "crypto/rand"
	"encoding/json"
	"math/rand/v2"
	"sync"
	"time"
)

// keptReadings bounds the memo of a run that reads the clock in a loop.
const keptReadings = 1000

// chance is a run's clock and randomness. A repeated run gets the values that the earlier try had up to its last call,
// so a timestamp or a random id in the arguments does not make a recorded call look like a new one.
type chance struct {
	mu      sync.Mutex
	memo    memo
	read    int // how many of memo.Clock have been used
	random  *rand.ChaCha8
	unsaved bool
}

type memo struct {
	Clock []int64 `json:"clock,omitempty"`
	Seed  []byte  `json:"seed,omitempty"`
}

func (c *chance) restore(saved json.RawMessage) {
	if len(saved) > 0 {
		_ = json.Unmarshal(saved, &c.memo) // only save writes it
	}
}

func (c *chance) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.read == len(c.memo.Clock) {
		if c.read == keptReadings {
			return time.Now()
		}
		c.memo.Clock, c.unsaved = append(c.memo.Clock, time.Now().UnixMilli()), true
	}
	c.read++
	return time.UnixMilli(c.memo.Clock[c.read-1])
}

func (c *chance) Read(into []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.random == nil {
		var seed [32]byte
		if copy(seed[:], c.memo.Seed) == 0 {
			_, _ = crypto.Read(seed[:]) // never fails
			c.memo.Seed, c.unsaved = seed[:], true
		}
		c.random = rand.NewChaCha8(seed)
	}
	return c.random.Read(into)
}

func (c *chance) save(keep func(memo []byte)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsaved {
		encoded, _ := json.Marshal(c.memo) // numbers and bytes
		keep(encoded)
		c.unsaved = false
	}
}
