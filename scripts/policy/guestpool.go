package policy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A VM costs megabytes, and a policy with packages many milliseconds, so a job first waits for one that is about to
// come back. One that computes, awaits or is being made for longer than these times is no longer counted on.
const (
	computingPatience = time.Second
	awaitingPatience  = 10 * time.Millisecond
	makingPatience    = 5 * time.Second
	// firstPatience is how long a job waits whose handler has no VM at all.
	firstPatience = 200 * time.Millisecond
)

const (
	// promptBytes is what the VMs that are about to come back may hold, though there may be minPrompt to maxPrompt of them.
	promptBytes          = 16 << 20
	minPrompt, maxPrompt = 2, 16
	// poolBytes is what all VMs may hold: half of the worker's memory, which leaves room for the runs' data and garbage.
	poolBytes = workerMemory / 2
	// spareTime is how long an idle VM is kept while others do the work.
	spareTime = 10 * time.Second
)

// pool shares a worker's VMs among its jobs, and bounds them by memory. It is safe from any goroutine.
type pool struct {
	mu      sync.Mutex
	idle    []*realm // the one that was used last is last
	leases  map[*lease]struct{}
	holders map[handlerKey]int // how many leases each has
	prompt  map[*compiled]int  // how many of its leases are not overdue
	bytes   int                // of leases and idle VMs
	waiting []*lease
	recheck *time.Timer // nil while nobody waits
}

// handlerKey names a handler, or all the hooks of one name.
type handlerKey struct {
	program *compiled
	index   int
	label   string
}

// lease is a job's right to one VM.
type lease struct {
	handlerKey
	// fresh asks for a VM that the job makes itself, and topLevel, unless it is "", for one whose top level had that
	// clock and randomness.
	fresh    bool
	topLevel string
	// repeat is set for a run that has acted. It may hold state that others are waiting for, in their VMs.
	repeat bool

	// realm is nil if the job is to make one.
	realm *realm
	bytes int
	// due is when the VM is no longer about to come back, or until then, when the job has waited for firstPatience.
	due     atomic.Int64
	overdue bool
	granted chan struct{}
	// starved is closed once the job is waiting for memory, and not just for its turn.
	starved   chan struct{}
	isStarved bool
}

var poolEpoch = time.Now()

// poolNow is a monotonic time that fits an atomic.
func poolNow() int64 { return int64(time.Since(poolEpoch)) }

// expect says how much longer others should wait for this VM.
func (l *lease) expect(patience time.Duration) { l.due.Store(poolNow() + int64(patience)) }

func newPool() *pool {
	return &pool{leases: map[*lease]struct{}{}, holders: map[handlerKey]int{}, prompt: map[*compiled]int{}}
}

// acquire waits until the lease is granted, and then release must follow. If the wait is for memory, which only the
// end of another run can give, it calls starved, and what that returns at the wait's end.
func (p *pool) acquire(ctx context.Context, l *lease, starved func() (ended func())) error {
	p.mu.Lock()
	if p.grant(l) {
		p.mu.Unlock()
		return nil
	}
	l.granted, l.starved = make(chan struct{}), make(chan struct{})
	l.expect(firstPatience)
	if p.holders[l.handlerKey] == 0 && !slices.ContainsFunc(p.waiting, func(other *lease) bool { return other.handlerKey == l.handlerKey }) {
		p.waiting = slices.Insert(p.waiting, 0, l) // ahead of another handler's backlog
	} else {
		p.waiting = append(p.waiting, l)
	}
	if p.recheck == nil {
		p.recheck = time.AfterFunc(awaitingPatience/2, p.findOverdue)
	}
	p.mu.Unlock()
	for hunger := l.starved; ; hunger = nil {
		select {
		case <-l.granted:
			return nil
		case <-hunger:
			defer starved()() // this case is taken once
		case <-ctx.Done():
			p.withdraw(l)
			return ctx.Err()
		}
	}
}

func (p *pool) withdraw(l *lease) {
	p.mu.Lock()
	p.waiting = slices.DeleteFunc(p.waiting, func(other *lease) bool { return other == l })
	_, granted := p.leases[l]
	p.mu.Unlock()
	if granted {
		p.release(l, l.realm)
	}
}

// grant gives the lease an idle VM, or leave to make one. It needs the lock.
func (p *pool) grant(l *lease) bool {
	if l.realm = p.takeIdle(l); l.realm != nil {
		l.bytes = l.realm.bytes
		l.expect(computingPatience)
	} else if l.bytes = int(l.program.vmBytes.Load()); p.mayMake(l) && p.makeRoom(l) {
		p.bytes += l.bytes
		l.expect(makingPatience)
	} else {
		return false
	}
	p.leases[l] = struct{}{}
	p.holders[l.handlerKey]++
	p.prompt[l.program]++
	return true
}

// mayMake is false while enough VMs are about to come back. Until the first has told their size, one is enough.
func (p *pool) mayMake(l *lease) bool {
	if l.bytes == 0 {
		return p.prompt[l.program] == 0
	}
	choosy := l.fresh || l.topLevel != "" // so none that comes back will do
	if p.holders[l.handlerKey] == 0 && (choosy || l.granted != nil && l.due.Load() < poolNow()) {
		return true
	}
	return p.prompt[l.program] < min(max(promptBytes/l.bytes, minPrompt), maxPrompt)
}

func decrement[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

func (p *pool) takeIdle(l *lease) *realm {
	if l.fresh {
		return nil
	}
	for i, r := range slices.Backward(p.idle) {
		if r.program == l.program && (l.topLevel == "" || l.topLevel == r.topLevel) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return r
		}
	}
	return nil
}

// makeRoom drops idle VMs until another fits. So that no run waits for one that is waiting for it, and no handler for
// another's backlog, repeats have a reserve and each handler may always have one VM.
func (p *pool) makeRoom(l *lease) bool {
	for p.bytes+l.bytes > poolBytes && len(p.idle) > 0 {
		p.dropOldest()
	}
	limit := poolBytes
	if l.repeat {
		limit += poolBytes / 4
	}
	if p.bytes+l.bytes <= limit || p.holders[l.handlerKey] == 0 {
		return true
	}
	if l.starved != nil && !l.isStarved {
		l.isStarved = true
		close(l.starved)
	}
	return false
}

func (p *pool) dropOldest() {
	p.bytes -= p.idle[0].bytes
	p.idle = slices.Delete(p.idle, 0, 1)
}

// release ends a lease. kept is its VM if that can serve another job, or else nil.
func (p *pool) release(l *lease, kept *realm) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.leases, l)
	decrement(p.holders, l.handlerKey)
	if !l.overdue {
		decrement(p.prompt, l.program)
	}
	p.bytes -= l.bytes
	for len(p.idle) > 0 && now.Sub(p.idle[0].idleSince) > spareTime {
		p.dropOldest()
	}
	if kept != nil {
		kept.idleSince = now
		p.idle = append(p.idle, kept)
		p.bytes += kept.bytes
	}
	p.serveWaiting()
}

func (p *pool) serveWaiting() {
	p.waiting = slices.DeleteFunc(p.waiting, func(l *lease) bool {
		granted := p.grant(l)
		if granted {
			close(l.granted)
		}
		return granted
	})
}

func (p *pool) findOverdue() {
	now := poolNow()
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.leases {
		if !l.overdue && l.due.Load() < now {
			l.overdue = true
			decrement(p.prompt, l.program)
		}
	}
	p.serveWaiting()
	switch {
	case len(p.waiting) == 0:
		p.recheck = nil
	case len(p.prompt) == 0: // they wait for memory, which release will tell them of
		p.recheck.Reset(firstPatience)
	default:
		p.recheck.Reset(awaitingPatience / 2)
	}
}
