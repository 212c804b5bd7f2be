// Package workers shares the tasks of a job among the caller and the process's helper
// goroutines. It knows tasks only by their numbers, and imports only sysinfo.
//
// A helper that has just worked spins for a short while, in which it joins
// another job within a fraction of a microsecond. Then it exits, so that an idle
// process has none. The caller never waits for a helper to start.
package workers

import (
	"cmp"
	"sync/atomic"
	"time"
)

// Job is a number of tasks. It can be run any number of times, one at a time.
type Job struct {
	// Work is called once on each goroutine that takes part. It does the tasks
	// that the cursor gives it.
	Work func(Cursor)
	// Most, unless it is 0, bounds the goroutines that take part.
	Most int

	state  atomic.Int32 // helpers at work, times helping, plus the flags
	shares []share
	left   chan struct{} // tells the caller that the last helper has left
}

const (
	open    = 1 << iota // helpers may join
	awaited             // the caller is blocked on left
	helping
)

// share is a stretch of tasks. A goroutine starts with the same one on every run,
// so that it finds its data in its own cache, and then takes from the others.
type share struct {
	next atomic.Int64
	end  int64
	_    [112]byte // a pair of cache lines to itself
}

// Cursor is one goroutine's way through a job.
type Cursor struct {
	job         *Job
	share, left int
	unpublished bool // it is the caller's, and helpers cannot see the job yet
}

// Next claims a task. It reports false when none is left.
func (c *Cursor) Next() (int, bool) {
	if c.unpublished {
		c.unpublished = !publish(c.job)
	}
	for shares := c.job.shares; c.left > 0; c.share, c.left = (c.share+1)%len(shares), c.left-1 {
		if s := &shares[c.share]; s.next.Load() < s.end {
			if task := s.next.Add(1) - 1; task < s.end {
				return int(task), true
			}
		}
	}
	return 0, false
}

// Run returns when all the tasks are done and no helper touches the job any more.
// The estimate is of the time that they would take one goroutine.
func (j *Job) Run(tasks int, estimate time.Duration) {
	n := 1
	if most := cmp.Or(j.Most, tasks); estimate >= worthSharing && most > 1 {
		n = min(tasks, most, startHelpers(min(tasks, most), estimate))
	}
	if cap(j.shares) < n {
		j.shares, j.left = make([]share, n), make(chan struct{}, 1)
	}
	j.shares = j.shares[:n]
	for i := range j.shares {
		j.shares[i].next.Store(int64(tasks / n * i))
		j.shares[i].end = int64(tasks / n * (i + 1))
		if i == n-1 {
			j.shares[i].end = int64(tasks)
		}
	}
	if n == 1 {
		j.Work(Cursor{job: j, left: 1})
		return
	}
	j.state.Store(open)
	defer j.close()
	j.Work(Cursor{job: j, left: n, unpublished: true})
}

// close turns helpers away and waits for those at work.
func (j *Job) close() {
	withdraw(j)
	if j.state.And(^open) == open || spin(spinTime, func() bool { return j.state.Load() == 0 }) {
		return
	}
	// A helper has lost its core. Blocking lets it have this one.
	if j.state.Or(awaited) != 0 {
		<-j.left
	}
}

// help works on the job, unless that has ended, as the helper with the given number.
func (j *Job) help(number int) {
	for {
		s := j.state.Load()
		if s&open == 0 {
			return
		}
		if j.state.CompareAndSwap(s, s+helping) {
			break
		}
	}
	left := j.left
	if j.Most == 0 || number < j.Most {
		j.Work(Cursor{job: j, share: number % len(j.shares), left: len(j.shares)})
		withdraw(j)
	}
	if j.state.Add(-helping) == awaited {
		left <- struct{}{}
	}
}
