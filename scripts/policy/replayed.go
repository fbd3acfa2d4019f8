package policy

import (
	"cmp"
	crypto "crypto/rand"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	"mcp-agent/scripts/engine"
)

// replayed is a run's clock, randomness and order of answers. A repeat gets the values that the earlier attempt had up to its last call,
// so a timestamp or a random id in the arguments does not make a recorded call look like a new one.
// It belongs to the VM's goroutine.
type replayed struct {
	readings []reading
	// The clock has been read `used` times at readings[at], and as often as recorded before that.
	at, used int
	// origin is the Unix time in milliseconds from which performance.now counts, or 0 if nothing has asked for it.
	origin  int64
	order   *engine.Order
	seed    []byte
	random  *rand.ChaCha8
	unsaved bool
	// stopped, unless 0, is the time of a rehearsal, in Unix milliseconds.
	stopped int64
	// shared is set for values that the top level and the run take from one list.
	shared bool
}

// reading is a time in Unix milliseconds, and how often in a row the clock gave it.
type reading struct {
	time  int64
	count int
}

// storedValues is the stored form of replayed.
type storedValues struct {
	// Readings has two numbers for each reading: its distance from the one before, and its count.
	Readings []int64 `json:"readings,omitempty"`
	Seed     []byte  `json:"seed,omitempty"`
	Origin   int64   `json:"origin,omitempty"`
	Order    []byte  `json:"order,omitempty"`
}

// memo is what a run leaves for its repeats. The top level has values of its own, since not every run evaluates it.
type memo struct {
	TopLevel json.RawMessage `json:"top,omitempty"`
	Run      json.RawMessage `json:"run,omitempty"`
	// Stores of format 3 have one Seed and one Clock of single readings for the two together. Such a run goes on in Shared.
	Shared json.RawMessage `json:"shared,omitempty"`
	Clock  []int64         `json:"clock,omitempty"`
	Seed   []byte          `json:"seed,omitempty"`
}

func encodeMemo(topLevel string, run *replayed) []byte {
	m := memo{TopLevel: json.RawMessage(topLevel), Run: run.encode()}
	if run.shared {
		m = memo{Shared: m.Run}
	}
	encoded, _ := json.Marshal(m) // its parts are JSON
	return encoded
}

// decodeMemo takes an empty memo too. For one of format 3 it returns the same values twice.
func decodeMemo(saved json.RawMessage) (topLevel, run *replayed) {
	var m memo
	if len(saved) > 0 {
		_ = json.Unmarshal(saved, &m) // only a worker writes it
	}
	if m.Clock == nil && m.Seed == nil && m.Shared == nil {
		return decodeReplayed(m.TopLevel), decodeReplayed(m.Run)
	}
	both := &replayed{seed: m.Seed, order: engine.DecodeOrder(nil)}
	if m.Shared != nil {
		both = decodeReplayed(m.Shared)
	}
	both.shared = true
	for _, at := range m.Clock {
		both.readings = append(both.readings, reading{at, 1})
	}
	return both, both
}

func decodeReplayed(saved json.RawMessage) *replayed {
	var stored storedValues
	if len(saved) > 0 {
		_ = json.Unmarshal(saved, &stored) // only encode writes it
	}
	r := &replayed{seed: stored.Seed, origin: stored.Origin, order: engine.DecodeOrder(stored.Order)}
	for i, at := 0, int64(0); i+1 < len(stored.Readings); i += 2 {
		at += stored.Readings[i]
		r.readings = append(r.readings, reading{at, int(stored.Readings[i+1])})
	}
	return r
}

func (r *replayed) now() time.Time {
	last := len(r.readings) - 1
	if last < 0 || r.at == last && r.used == r.readings[last].count {
		r.record(cmp.Or(r.stopped, time.Now().UnixMilli()))
	}
	if r.used == r.readings[r.at].count {
		r.at, r.used = r.at+1, 0
	}
	r.used++
	return time.UnixMilli(r.readings[r.at].time)
}

// usedSoFar returns the values without those that only an earlier attempt came to, or nil if there are none such.
func (r *replayed) usedSoFar() *replayed {
	used, last := *r, len(r.readings)-1
	if used.order = r.order.SoFar(); used.order == r.order && (last < 0 || r.at == last && r.used == r.readings[last].count) {
		return nil
	}
	if used.readings = nil; r.used > 0 {
		used.readings = append(slices.Clone(r.readings[:r.at]), reading{r.readings[r.at].time, r.used})
	}
	return &used
}

// workerStart is the origin of all first attempts, so that a package's cache sees time go on from run to run.
var workerStart = time.Now()

func (r *replayed) timeOrigin() time.Time {
	if r.origin == 0 {
		r.origin, r.unsaved = cmp.Or(r.stopped, workerStart.UnixMilli()), true
	}
	return time.UnixMilli(r.origin)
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

// encode returns nil if there are no values.
func (r *replayed) encode() json.RawMessage {
	stored := storedValues{Seed: r.seed, Origin: r.origin, Order: r.order.Encode()}
	if r.readings == nil && r.seed == nil && r.origin == 0 && stored.Order == nil {
		return nil
	}
	var before int64
	for _, read := range r.readings {
		stored.Readings = append(stored.Readings, read.time-before, int64(read.count))
		before = read.time
	}
	encoded, _ := json.Marshal(stored) // numbers and bytes
	return encoded
}
