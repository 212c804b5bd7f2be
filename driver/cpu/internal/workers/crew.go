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

	// patience is how long a goroutine spins.
	patience = 100 * time.Microsecond
)

// board holds the one job that helpers can see. Other callers work alone, and
// try again after each task.
var board struct {
	_   [64]byte
	job atomic.Pointer[Job]
	_   [64]byte
}

func post(j *Job) bool { return board.job.Load() == nil && board.job.CompareAndSwap(nil, j) }

func unpost(j *Job) {
	if board.job.Load() == j {
		board.job.CompareAndSwap(j, nil)
	}
}

var crew struct {
	size      atomic.Int32 // the goroutines that a job should have, when last asked
	alive     atomic.Int32
	unhelped  atomic.Int64 // nanoseconds of work since helpers were last started
	dismissal atomic.Int32 // rises when idle helpers should exit at once

	mu   sync.Mutex
	busy []bool // by helper's number
}

// recruit starts helpers if it is time to, and returns how many goroutines may work on a job.
func recruit(tasks int, estimate time.Duration) int {
	size := int(crew.size.Load())
	if size > 0 && int(crew.alive.Load()) >= min(size, tasks)-1 && (size > 1 || estimate < worthStarting) {
		return size
	}
	if crew.unhelped.Add(int64(estimate)) < int64(worthStarting) {
		return int(crew.alive.Load()) + 1
	}
	crew.mu.Lock()
	defer crew.mu.Unlock()
	size = sysinfo.Workers()
	crew.size.Store(int32(size))
	crew.unhelped.Store(0)
	for number := 1; number < min(size, tasks); number++ {
		for len(crew.busy) <= number {
			crew.busy = append(crew.busy, false)
		}
		if !crew.busy[number] {
			crew.busy[number] = true
			crew.alive.Add(1)
			go serve(number, crew.dismissal.Load())
		}
	}
	return size
}

func serve(number int, hired int32) {
	var j *Job
	wanted := func() bool {
		j = board.job.Load()
		return j != nil || crew.dismissal.Load() != hired
	}
	for spin(patience, wanted) && j != nil {
		j.help(number)
	}
	crew.mu.Lock()
	defer crew.mu.Unlock()
	crew.busy[number] = false
	crew.alive.Add(-1)
}

// Dismiss has idle helpers exit, and gives them a moment to.
func Dismiss() {
	crew.dismissal.Add(1)
	spin(10*patience, func() bool { return crew.alive.Load() == 0 || board.job.Load() != nil })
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
