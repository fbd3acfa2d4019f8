package console

import "sync"

// mailbox hands work to the goroutine that owns the screen. Posting never waits, so a slow terminal slows no turn.
type mailbox struct {
	ready chan struct{}

	mu     sync.Mutex
	jobs   []func()
	closed bool
}

// post reports whether the job will run.
func (m *mailbox) post(job func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return false
	}
	m.jobs = append(m.jobs, job)
	select {
	case m.ready <- struct{}{}:
	default:
	}
	return true
}

// work runs the jobs so far, which may be the last.
func (m *mailbox) work(last bool) {
	m.mu.Lock()
	jobs := m.jobs
	m.jobs, m.closed = nil, last
	m.mu.Unlock()
	for _, job := range jobs {
		job()
	}
}
