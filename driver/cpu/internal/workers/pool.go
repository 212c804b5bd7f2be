package workers

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/sys/sysinfo"
)

const (
	// worthSharing is the least work that a spinning helper speeds up.
	worthSharing = 2 * time.Microsecond

	// Helpers are started once this much work has gone without them, in one job
	// or in many. That bounds their spinning by a fraction of the work.
	worthStarting = 200 * time.Microsecond

	// spinTime is how long a goroutine spins before it exits or blocks.
	spinTime = 100 * time.Microsecond
)

// shared holds the one job that helpers can see, on a cache line of its own. Other
// callers work alone, and try again to publish theirs after each task.
var shared struct {
	_   [64]byte
	job atomic.Pointer[Job]
	_   [64]byte
}

func publish(j *Job) bool { return shared.job.Load() == nil && shared.job.CompareAndSwap(nil, j) }

func withdraw(j *Job) {
	if shared.job.Load() == j {
		shared.job.CompareAndSwap(j, nil)
	}
}

var pool struct {
	size        atomic.Int32 // the goroutines that a job should have, when last asked
	alive       atomic.Int32
	workedAlone atomic.Int64 // nanoseconds of work since helpers were last started
	generation  atomic.Int32 // rises when idle helpers should exit at once

	mu   sync.Mutex
	busy []bool // by helper's number
}

// startHelpers starts helpers if enough work has been done without them, and returns how many goroutines may work on a job.
func startHelpers(tasks int, estimate time.Duration) int {
	size := int(pool.size.Load())
	if size > 0 && int(pool.alive.Load()) >= min(size, tasks)-1 && (size > 1 || estimate < worthStarting) {
		return size
	}
	if pool.workedAlone.Add(int64(estimate)) < int64(worthStarting) {
		return int(pool.alive.Load()) + 1
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	size = sysinfo.Workers()
	pool.size.Store(int32(size))
	pool.workedAlone.Store(0)
	for number := 1; number < min(size, tasks); number++ {
		for len(pool.busy) <= number {
			pool.busy = append(pool.busy, false)
		}
		if !pool.busy[number] {
			pool.busy[number] = true
			pool.alive.Add(1)
			go serve(number, pool.generation.Load())
		}
	}
	return size
}

func serve(number int, started int32) {
	var j *Job
	wanted := func() bool {
		j = shared.job.Load()
		return j != nil || pool.generation.Load() != started
	}
	for spin(spinTime, wanted) && j != nil {
		j.help(number)
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.busy[number] = false
	pool.alive.Add(-1)
}

// Dismiss has idle helpers exit, and gives them a moment to.
func Dismiss() {
	pool.generation.Add(1)
	spin(10*spinTime, func() bool { return pool.alive.Load() == 0 || shared.job.Load() != nil })
}

// spin polls until done holds or the time is up, and reports which. Now and then
// it lets other goroutines and threads have the processor.
func spin(limit time.Duration, done func() bool) bool {
	const polls, yieldAfter = 256, 10 * time.Microsecond
	var start time.Time
	for yielded := time.Duration(0); ; {
		for range polls {
			if done() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		}
		switch spent := time.Since(start); {
		case spent > limit:
			return false
		case spent > yielded+yieldAfter:
			runtime.Gosched()
			yieldCore()
			yielded = spent
		}
	}
}
