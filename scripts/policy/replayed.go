package policy

import (
	crypto "crypto/rand"
	"encoding/json"
	"math/rand/v2"
	"time"
)

// replayed is a run's clock and randomness. A repeat gets the values that the earlier attempt had up to its last call,
// so a timestamp or a random id in the arguments does not make a recorded call look like a new one.
// It belongs to the VM's goroutine.
type replayed struct {
	readings []reading
	// The clock has been read `used` times at readings[at], and as often as recorded before that.
	at, used int
	seed     []byte
	random   *rand.ChaCha8
	unsaved  bool
}

// reading is a time in Unix milliseconds, and how often in a row the clock gave it.
type reading struct {
	time  int64
	count int
}

// memo is the stored form of replayed.
type memo struct {
	// Readings has two numbers for each reading: its distance from the one before, and its count.
	Readings []int64 `json:"readings,omitempty"`
	// Clock, in stores of format 3, has each single reading.
	Clock []int64 `json:"clock,omitempty"`
	Seed  []byte  `json:"seed,omitempty"`
}

func restoreReplayed(saved json.RawMessage) (r replayed) {
	if len(saved) == 0 {
		return r
	}
	var m memo
	_ = json.Unmarshal(saved, &m) // only takeUnsaved writes it
	r.seed = m.Seed
	for _, at := range m.Clock {
		r.readings = append(r.readings, reading{at, 1})
	}
	for i, at := 0, int64(0); i+1 < len(m.Readings); i += 2 {
		at += m.Readings[i]
		r.readings = append(r.readings, reading{at, int(m.Readings[i+1])})
	}
	return r
}

func (r *replayed) now() time.Time {
	last := len(r.readings) - 1
	if last < 0 || r.at == last && r.used == r.readings[last].count {
		r.record(time.Now().UnixMilli())
	}
	if r.used == r.readings[r.at].count {
		r.at, r.used = r.at+1, 0
	}
	r.used++
	return time.UnixMilli(r.readings[r.at].time)
}

func (r *replayed) record(now int64) {
	if last := len(r.readings) - 1; last >= 0 && r.readings[last].time == now {
		r.readings[last].count++
	} else {
		r.readings = append(r.readings, reading{now, 1})
	}
	r.unsaved = true
}

// Read gives random bytes.
func (r *replayed) Read(into []byte) (int, error) {
	if r.random == nil {
		var seed [32]byte
		if copy(seed[:], r.seed) == 0 {
			_, _ = crypto.Read(seed[:]) // never fails
			r.seed, r.unsaved = seed[:], true
		}
		r.random = rand.NewChaCha8(seed)
	}
	return r.random.Read(into)
}

// takeUnsaved returns the memo for a repeat, or nil if it has not changed since it was last taken.
func (r *replayed) takeUnsaved() []byte {
	if !r.unsaved {
		return nil
	}
	r.unsaved = false
	m := memo{Seed: r.seed}
	var before int64
	for _, read := range r.readings {
		m.Readings = append(m.Readings, read.time-before, int64(read.count))
		before = read.time
	}
	encoded, _ := json.Marshal(m) // numbers and bytes
	return encoded
}
