package inbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/store"
)

// The limits on state.
const (
	MaxStateValue = 1 << 20
	maxStateKey   = 1 << 10
	// maxHeldBack bounds what one run can make the agent's process hold until it commits.
	maxHeldBack = 64 << 20
)

var errHeldBack = errors.New("one run may set, emit and send 64 MiB at most; spread the work over several events")

// conflictError says that another lane changed keys that this run read and wrote.
type conflictError struct {
	keys []store.StateKey
}

func (conflictError) Error() string { return "another lane changed the same state" }

// stateView is the state as one attempt sees it: what it first read, under what it has written.
type stateView struct {
	cache *stateCache
	space string

	mu      sync.Mutex
	reads   map[string]readValue
	writes  map[string]store.JSON
	written int
	lock    chan struct{}
}

type readValue struct {
	value   store.JSON
	version int
}

// view locks the keys over which earlier attempts lost, so that this one wins.
func (c *stateCache) view(space string, contended []store.StateKey) *stateView {
	view := &stateView{cache: c, space: space, reads: map[string]readValue{}, writes: map[string]store.JSON{}}
	if len(contended) > 0 {
		view.lock = c.lock(contended)
	}
	return view
}

func (v *stateView) key(name string) store.StateKey { return store.StateKey{Space: v.space, Key: name} }

func (v *stateView) get(name string) (store.JSON, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, written := v.writes[name]; written {
		return value, nil
	}
	read, seen := v.reads[name]
	if !seen {
		var err error
		if read.value, read.version, err = v.cache.read(v.key(name)); err != nil {
			return "", err
		}
		v.reads[name] = read
	}
	return read.value, nil
}

// set with no value deletes the key.
func (v *stateView) set(name string, value store.JSON) error {
	if len(name) > maxStateKey {
		return errors.New("a state key is over the limit of 1 KiB")
	}
	if len(value) > MaxStateValue {
		return fmt.Errorf("the value of state %q is over the limit of 1 MiB; split it over several keys", name)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	old, again := v.writes[name]
	if v.written += len(value) - len(old); !again {
		v.written += len(name) + entryOverhead
	}
	if v.written > maxHeldBack {
		return errHeldBack
	}
	v.writes[name] = value
	return nil
}

func (v *stateView) keys(prefix string) ([]string, error) {
	var keys []string
	err := v.cache.db.Write(func(tx *store.Tx) { keys = tx.StateKeys(v.space, prefix) })
	v.mu.Lock()
	defer v.mu.Unlock()
	keys = slices.DeleteFunc(keys, func(name string) bool {
		_, written := v.writes[name]
		return written
	})
	for name, value := range v.writes {
		if value != "" && strings.HasPrefix(name, prefix) {
			keys = append(keys, name)
		}
	}
	slices.Sort(keys)
	return append([]string{}, keys...), err
}

// commit puts the writes in force and queues save, which is to store them. Or else it returns a conflictError.
func (v *stateView) commit(now store.Time, save func(*store.Tx)) error {
	c := v.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range v.writes {
		if _, wasRead := v.reads[name]; wasRead { // another process may have changed it since
			if err := c.load(v.key(name), c.entries[v.key(name)]); err != nil {
				return err
			}
		}
	}
	if conflict := v.conflicts(); len(conflict) > 0 {
		return conflictError{conflict}
	}
	var firstThisHour []store.StateKey
	for name, value := range v.writes {
		entry := c.entry(v.key(name))
		c.assign(entry, value)
		if entry.historyHour != now.Hour() {
			entry.historyHour = now.Hour()
			firstThisHour = append(firstThisHour, v.key(name))
		}
	}
	c.db.Queue(func(tx *store.Tx) {
		for _, key := range firstThisHour {
			tx.KeepStateHistory(key, now)
		}
		save(tx)
	})
	return nil
}

// save stores the writes, unless a key that was read and written no longer holds what was read.
// Only here does a change show that another process made a moment ago.
func (v *stateView) save(tx *store.Tx) (saved bool) {
	for name := range v.writes {
		if read, wasRead := v.reads[name]; wasRead && tx.State(v.key(name)) != read.value {
			return false
		}
	}
	for name, value := range v.writes {
		tx.SetState(v.key(name), value)
	}
	return true
}

func (v *stateView) conflicts() (keys []store.StateKey) {
	for name := range v.writes {
		key := v.key(name)
		read, wasRead := v.reads[name]
		lock := v.cache.locks[key]
		if wasRead && (v.cache.entries[key].version != read.version || lock != nil && lock != v.lock) {
			keys = append(keys, key)
		}
	}
	return keys
}

// unlock lets other lanes at the contended keys, as it must before anything slow.
func (v *stateView) unlock() {
	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	if v.lock != nil {
		maps.DeleteFunc(v.cache.locks, func(_ store.StateKey, lock chan struct{}) bool { return lock == v.lock })
		close(v.lock)
		v.lock = nil
	}
}

func (v *stateView) close() {
	v.unlock()
	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	for name := range v.reads {
		v.cache.entries[v.key(name)].readers--
	}
	v.cache.evict()
}

// distrustState is for a process that does not work the inbox, where nothing watches for others' writes.
func (in *Inbox) distrustState() {
	if !in.working.Load() {
		in.state.forget()
	}
}

// ReadState serves the host calls state.get and state.keys for the policy's hooks, which may do nothing else.
func (in *Inbox) ReadState(call string, args []byte) ([]byte, error) {
	if call != "state.get" && call != "state.keys" {
		return nil, fmt.Errorf("a hook may read state, but %s is not allowed in it", call)
	}
	in.distrustState()
	view := in.state.view("", nil)
	defer view.close()
	return view.serve(call, args)
}

func (v *stateView) serve(call string, args []byte) ([]byte, error) {
	var name string
	var value jsonValue
	if err := ParseArgs(call, args, &name, &value); err != nil {
		return nil, err
	}
	switch call {
	case "state.get":
		value, err := v.get(name)
		return []byte(value), err
	case "state.keys":
		keys, err := v.keys(name)
		return []byte(store.Encode(keys)), err
	case "state.set":
		return nil, v.set(name, store.JSON(value))
	case "state.delete":
		return nil, v.set(name, "")
	}
	return nil, fmt.Errorf("there is no %s; state has get, set, delete and keys", call)
}
