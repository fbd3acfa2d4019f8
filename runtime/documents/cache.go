package documents

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

const (
	// keepFor is how long a document's text is kept after its last use.
	keepFor = 10 * time.Minute
	// keepSize and keepCount bound what is kept. The document used last always stays.
	keepSize  = 32 << 20
	keepCount = 1000
)

type key struct {
	kind Kind
	hash [sha256.Size]byte
}

// cache holds the text of the documents that were read lately. Its zero value is empty.
type cache struct {
	mu      sync.Mutex
	entries []entry // the one used last is last
}

type entry struct {
	key
	content *content
	expiry  *time.Timer
}

func (c *cache) get(id key) *content {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.entries, func(e entry) bool { return e.key == id })
	if i < 0 {
		return nil
	}
	found := c.entries[i]
	found.expiry.Reset(keepFor)
	c.entries = append(slices.Delete(c.entries, i, i+1), found)
	return found.content
}

func (c *cache) add(id key, text *content) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = append(c.entries, entry{id, text, time.AfterFunc(keepFor, func() { c.remove(id) })})
}

func (c *cache) remove(id key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(e entry) bool {
		if e.key == id {
			e.expiry.Stop()
		}
		return e.key == id
	})
}

// trim drops the oldest until the rest are within the bounds.
func (c *cache) trim() {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := 0
	for _, e := range c.entries {
		size += e.content.size()
	}
	for len(c.entries) > keepCount || len(c.entries) > 1 && size > keepSize {
		size -= c.entries[0].content.size()
		c.entries[0].expiry.Stop()
		c.entries = slices.Delete(c.entries, 0, 1)
	}
}
