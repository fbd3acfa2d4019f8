package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// The limits on state.
const (
	MaxStateValue = 1 << 20
	maxStateKey   = 1 << 10
	// maxHeldBack bounds what one run can make the agent's process hold until it commits.
	maxHeldBack   = 64 << 20
	entryOverhead = 100
	// A lane's next run is sent this many keys at most, of values up to that size, in case it reads them too.
	readAheadKeys, readAheadSize = 8, 2 << 10
)

var errHeldBack = errors.New("one run may set, emit and send 64 MiB at most; spread the work over several events")

// stateView is the state as one attempt sees it: what it first read, under what it has written.
// What an earlier attempt read before it acted comes from the journal, and the rest from the store.
type stateView struct {
	db      *store.Store
	space   string
	journal *journal
	persist func(func(context.Context) error) error

	mu       sync.Mutex
	reads    map[string]store.JSON
	listings map[string][]string // by prefix
	writes   map[string]store.JSON
	ttls     map[string]time.Duration
	// past, unless nil, has the reads of the committed segment that the attempt is going through.
	past map[string]store.JSON
	// refusals are the addresses that the segment could not send to, as past has them.
	refusals map[string]store.JSON
	written  int
	// unsaved are the reads that the journal may lack.
	unsaved []store.Record
}

func newStateView(db *store.Store, space string, journal *journal, persist func(func(context.Context) error) error) *stateView {
	return &stateView{db: db, space: space, journal: journal, persist: persist, reads: map[string]store.JSON{}, writes: map[string]store.JSON{}}
}

// ReadState serves the host calls state.get and state.keys for the policy's hooks, which may do nothing else.
func (r *Runner) ReadState(ctx context.Context, call string, args []byte) ([]byte, error) {
	if call != "state.get" && call != "state.keys" {
		return nil, fmt.Errorf("a hook may read state, but %s is not allowed in it", call)
	}
	if err := r.expireState(ctx); err != nil {
		return nil, err
	}
	return newStateView(r.Store, "", &journal{}, func(read func(context.Context) error) error { return read(ctx) }).serve(call, args)
}

// expireState ends the keys whose ttl has passed, for a command such as call or serve. There may be no agent running to do it.
func (r *Runner) expireState(ctx context.Context) error {
	if r.Outbox.Working() {
		return nil
	}
	return r.Store.ExpireState(ctx, r.Now())
}

func (v *stateView) serve(call string, args []byte) ([]byte, error) {
	var name string
	var value jsonValue
	var options StateOptions
	if err := ParseArgs(call, args, &name, &value, &options); err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch call {
	case "state.get":
		value, err := v.get(name)
		return []byte(value), err
	case "state.keys":
		keys, err := v.keys(name)
		return []byte(store.Encode(keys)), err
	case "state.set":
		return nil, v.set(name, store.JSON(value), options)
	case "state.delete":
		return nil, v.set(name, "", StateOptions{})
	}
	return nil, fmt.Errorf("there is no %s; state has get, set, delete and keys", call)
}

func recordOfRead(kind, name string, answer store.JSON) store.Record {
	return store.Record{Key: kind + ":" + name, Kind: kind, Name: name, Answer: answer}
}

// recall returns a read as the history or the journal has it, or else makes it.
func (v *stateView) recall(kind, name string, read func(context.Context) (store.JSON, error)) (store.JSON, error) {
	record := recordOfRead(kind, name, "")
	if answer, found := v.past[record.Key]; found {
		return answer, nil
	}
	if earlier, found := v.journal.get(record.Key); found {
		return earlier.Answer, nil
	}
	err := v.persist(func(ctx context.Context) (err error) {
		record.Answer, err = read(ctx)
		return err
	})
	if err == nil {
		v.unsaved = append(v.unsaved, record)
	}
	return record.Answer, err
}

// unsavedReads returns the reads that the journal lacks.
func (v *stateView) unsavedReads() []store.Record {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unsaved = slices.DeleteFunc(v.unsaved, func(record store.Record) bool {
		_, saved := v.journal.get(record.Key)
		return saved
	})
	return slices.Clone(v.unsaved)
}

func (v *stateView) get(name string) (store.JSON, error) {
	if value, written := v.writes[name]; written {
		return value, nil
	}
	if value, read := v.reads[name]; read {
		return value, nil
	}
	value, err := v.recall(store.ReadRecord, name, func(ctx context.Context) (store.JSON, error) {
		return v.db.State(ctx, store.StateKey{Space: v.space, Key: name})
	})
	if err == nil {
		v.reads[name] = value
	}
	return value, err
}

// noteRead counts a value that was read ahead as the attempt's own read.
func (v *stateView) noteRead(name string, value store.JSON) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, read := v.reads[name]; !read {
		v.reads[name] = value
		v.unsaved = append(v.unsaved, recordOfRead(store.ReadRecord, name, value))
	}
}

// worthReadingAhead returns the keys that were read, if they are few, but for those with large values.
func (v *stateView) worthReadingAhead() (names []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.reads) > readAheadKeys {
		return nil
	}
	for name, value := range v.reads {
		if max(len(value), len(v.writes[name])) <= readAheadSize {
			names = append(names, name)
		}
	}
	return names
}

// StateOptions are those of state.set.
type StateOptions struct{ TTL *Duration }

// CheckStateWrite holds one write to the limits. size is that of its value as JSON.
func CheckStateWrite(name string, size int, options StateOptions) error {
	if options.TTL != nil && time.Duration(*options.TTL) < time.Millisecond {
		return fmt.Errorf("the ttl of state %q is not above zero; leave it out for a value that stays", name)
	}
	if len(name) > maxStateKey {
		return errors.New("a state key is over the limit of 1 KiB")
	}
	if size > MaxStateValue {
		return fmt.Errorf("the value of state %q is over the limit of 1 MiB; split it over several keys", name)
	}
	return nil
}

// set with no value deletes the key.
func (v *stateView) set(name string, value store.JSON, options StateOptions) error {
	if err := CheckStateWrite(name, len(value), options); err != nil {
		return err
	}
	old, again := v.writes[name]
	if v.written += len(value) - len(old); !again {
		v.written += len(name) + entryOverhead
	}
	if v.written > maxHeldBack {
		return errHeldBack
	}
	v.writes[name] = value
	if delete(v.ttls, name); options.TTL != nil {
		if v.ttls == nil {
			v.ttls = map[string]time.Duration{}
		}
		v.ttls[name] = time.Duration(*options.TTL)
	}
	return nil
}

func (v *stateView) keys(prefix string) ([]string, error) {
	listed, known := v.listings[prefix]
	if !known {
		encoded, err := v.recall(store.ListingRecord, prefix, func(ctx context.Context) (store.JSON, error) {
			keys, err := v.db.StateKeys(ctx, v.space, prefix)
			return store.Encode(keys), err
		})
		if err = errors.Join(err, encoded.Decode(&listed)); err != nil {
			return nil, err
		}
		if v.listings == nil {
			v.listings = map[string][]string{}
		}
		v.listings[prefix] = listed
	}
	keys := slices.DeleteFunc(append([]string{}, listed...), func(name string) bool {
		_, written := v.writes[name]
		return written
	})
	for name, value := range v.writes {
		if value != "" && strings.HasPrefix(name, prefix) {
			keys = append(keys, name)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

// change returns the writes with the reads that they rest on. A key that is added under a listed prefix rests on its
// own absence and, with wholeListings, on all of that listing.
func (v *stateView) change(wholeListings bool) store.StateChange {
	v.mu.Lock()
	defer v.mu.Unlock()
	change := store.StateChange{Space: v.space}
	for _, name := range slices.Sorted(maps.Keys(v.writes)) {
		write := store.StateWrite{Key: name, Value: v.writes[name], TTL: v.ttls[name]}
		if value, read := v.reads[name]; read {
			write.Expected = &value
		}
		change.Writes = append(change.Writes, write)
	}
	for prefix, listed := range v.listings {
		added := false
		for i, write := range change.Writes {
			if _, found := slices.BinarySearch(listed, write.Key); !found && write.Value != "" && strings.HasPrefix(write.Key, prefix) {
				if added = true; write.Expected == nil {
					change.Writes[i].Expected = new(store.JSON)
				}
			}
		}
		if added && wholeListings {
			change.Listings = append(change.Listings, store.StateListing{Prefix: prefix, Keys: listed})
		}
	}
	return change
}

// stateChange is the attempt's writes as the store checks them.
func (a *attempt) stateChange() store.StateChange {
	// Once a run has acted on a listing, a longer one could only make its repeat fail.
	change := a.state.change(!a.journal.bound())
	if a.claim != nil {
		change.Run = a.claim.Run()
	} else {
		change.Run = tools.CallerOf(a.ctx).Run                     // a handler may call its own plugin's tool
		change.Override = a.source.Grants == nil && !a.source.Tool // it is the owner's own command
	}
	return change
}
