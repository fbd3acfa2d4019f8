package sandbox

import "time"

// heartbeat is how often a watched job shows that its worker still responds.
const heartbeat = 100 * time.Millisecond

// Watch must come before a job with a limit on processor time runs native code. Go cannot preempt that, so the next
// garbage collection freezes the worker, and the goroutine that would call Overrun with it. If one thread then computes
// for longer than limit, the parent kills the worker. A job that was alone on it ends with err.
func (j *Job) Watch(limit time.Duration, err error) {
	f := frame{kind: frameWatch, job: j.id, call: uint32(limit.Milliseconds())}.carrying(nil, err)
	j.server.wire.send(f)
	if j.watch.Swap(&f) == nil {
		time.AfterFunc(heartbeat, j.beat)
	}
}

func (j *Job) beat() {
	if j.ctx.Err() == nil {
		j.server.wire.send(*j.watch.Load())
		time.AfterFunc(heartbeat, j.beat)
	}
}

// noteBeat is called by the goroutine that listens to the worker.
func (w *Worker) noteBeat(f frame, r *run) {
	if r.beat.Swap(&f) == nil {
		go w.watch(r)
	}
}

// watch counts processor time rather than the clock's, so that a busy machine ends no job.
func (w *Worker) watch(r *run) {
	ticker := time.NewTicker(2 * heartbeat)
	defer ticker.Stop()
	last := r.beat.Load()
	var before map[string]time.Duration // of each thread, when the beats stopped
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		if beat := r.beat.Load(); beat != last {
			last, before = beat, nil
			continue
		}
		now := w.process.threadTimes()
		if before == nil {
			before = now
		}
		for thread, used := range now {
			if used-before[thread] > time.Duration(last.call)*time.Millisecond {
				w.killFrozen(r, last)
				return
			}
		}
	}
}

// killFrozen blames the job only if it is alone, since any of the others may be the one that computes.
func (w *Worker) killFrozen(r *run, beat *frame) {
	w.mu.Lock()
	alone := len(w.running) == 1
	w.mu.Unlock()
	if _, err := beat.outcome(); alone {
		r.cancel(err)
	}
	w.kill(errNeighbour)
}
