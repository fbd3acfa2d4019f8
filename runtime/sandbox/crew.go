package sandbox

import "sync/atomic"

// maxIdleCrew bounds the goroutines that a burst leaves behind.
const maxIdleCrew = 256

// crew runs tasks in parallel on goroutines that it keeps,
// because growing a fresh goroutine's stack costs more than a small job does.
type crew struct {
	tasks chan func()
	idle  atomic.Int32
}

func newCrew() *crew { return &crew{tasks: make(chan func())} }

// run starts the task and does not wait for it.
func (c *crew) run(task func()) {
	select {
	case c.tasks <- task:
	default:
		go c.work(task)
	}
}

func (c *crew) work(task func()) {
	for task != nil {
		task()
		task = nil
		if c.idle.Add(1) <= maxIdleCrew {
			task = <-c.tasks
		}
		c.idle.Add(-1)
	}
}

// dismiss ends each goroutine after its task. No run may follow.
func (c *crew) dismiss() { close(c.tasks) }
