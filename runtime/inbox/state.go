package inbox

import (
	"sync"

	"mcp-agent/runtime/store"
)

const (
	// cacheBudget bounds the memory of the cached state, in bytes.
	cacheBudget   = 4 << 20
	entryOverhead = 100
)

// stateCache is the state as the last commit left it. A commit is in force from the moment that it is queued,
// so a lane does not wait for the disk between its runs. A miss reads through the writer, behind all that is queued.
type stateCache struct {
	db *store.Store

	mu      sync.Mutex
	entries map[store.StateKey]*cachedValue
	size    int
	// locks are held by the repeats of runs that lost a conflict, and closed when released.
	locks map[store.StateKey]chan struct{}
}

type cachedValue struct {
	value store.JSON
	known bool
	// readers counts the running attempts that have read it. It stays cached for them, so that a commit
	// can find a conflict without going to the store.
	readers int
	// version rises with each change of the value.
	version int
	// news rises with each commit and each forget, either of which makes a read that is under way out of date.
	news int
	// historyHour is the last hour for which the key's old value has been kept.
	historyHour store.Time
}

func newStateCache(db *store.Store) *stateCache {
	return &stateCache{db: db, entries: map[store.StateKey]*cachedValue{}, locks: map[store.StateKey]chan struct{}{}}
}

// forget drops what is cached, because another process may have changed it.
func (c *stateCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.entries {
		entry.known = false
		entry.news++
	}
}

// read returns a key's value and version, and holds its entry until release.
func (c *stateCache) read(key store.StateKey) (value store.JSON, version int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entry(key)
	entry.readers++
	if err := c.load(key, entry); err != nil {
		entry.readers--
		return "", 0, err
	}
	return entry.value, entry.version, nil
}

// load makes known an entry that has a reader. It needs the lock, and lets go of it while it waits for the store.
func (c *stateCache) load(key store.StateKey, entry *cachedValue) error {
	for !entry.known {
		var value store.JSON
		news := entry.news
		c.mu.Unlock()
		err := c.db.Write(func(tx *store.Tx) { value = tx.State(key) })
		c.mu.Lock()
		if err != nil {
			return err
		}
		if entry.news == news {
			c.assign(entry, value)
		}
	}
	return nil
}

// entry needs the lock, as do assign and evict.
func (c *stateCache) entry(key store.StateKey) *cachedValue {
	entry := c.entries[key]
	if entry == nil {
		entry = &cachedValue{}
		c.entries[key] = entry
		c.size += len(key.Key) + entryOverhead
	}
	return entry
}

func (c *stateCache) assign(entry *cachedValue, value store.JSON) {
	if value != entry.value {
		entry.version++
	}
	c.size += len(value) - len(entry.value)
	entry.value, entry.known = value, true
	entry.news++
}

func (c *stateCache) evict() {
	if c.size <= cacheBudget {
		return
	}
	for key, entry := range c.entries { // a map's order serves as a random choice
		if entry.readers == 0 {
			delete(c.entries, key)
			if c.size -= len(key.Key) + len(entry.value) + entryOverhead; c.size <= cacheBudget*3/4 {
				return
			}
		}
	}
}

// lock waits until it holds all the keys. Taking them at once rules out a deadlock.
func (c *stateCache) lock(keys []store.StateKey) chan struct{} {
	for {
		c.mu.Lock()
		var held chan struct{}
		for _, key := range keys {
			if other := c.locks[key]; other != nil {
				held = other
			}
		}
		if held == nil {
			lock := make(chan struct{})
			for _, key := range keys {
				c.locks[key] = lock
			}
			c.mu.Unlock()
			return lock
		}
		c.mu.Unlock()
		<-held
	}
}
