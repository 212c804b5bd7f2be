package workers

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft/weft/internal/sys/sysinfo"
	"github.com/weft/weft/internal/testkit/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// await yields until done holds. The limit only keeps a failure from hanging.
func await(t *testing.T, what string, done func() bool) {
	for start := time.Now(); !done(); runtime.Gosched() {
		if time.Since(start) > 20*time.Second {
			t.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

func awaitIdle(t *testing.T) {
	await(t, "the helpers to exit", func() bool { return pool.alive.Load() == 0 })
}

// withHelpers runs a test with the real helpers, and with seven stand-ins that
// never exit, however few cores the machine has.
func withHelpers(t *testing.T, test func(*testing.T)) {
	t.Run("own pool", test)
	t.Run("large pool", func(t *testing.T) {
		const helpers = 7
		awaitIdle(t)
		pool.size.Store(1 + helpers)
		pool.alive.Add(helpers)
		var stop atomic.Bool
		var wg sync.WaitGroup
		for number := range helpers {
			wg.Go(func() {
				for ; !stop.Load(); runtime.Gosched() {
					if j := shared.job.Load(); j != nil {
						j.help(1 + number)
					}
				}
			})
		}
		defer func() {
			stop.Store(true)
			wg.Wait()
			pool.alive.Add(-helpers)
			pool.size.Store(0)
		}()
		test(t)
	})
}

// countTasks runs one job many times. Its counts are plain memory, so the race
// detector reports a helper that is at work before Run or after it.
func countTasks(t *testing.T, rounds int) {
	var j Job
	for range rounds {
		for _, tasks := range []int{1, 2, 3, 7, 8, 9, 64, 257} {
			for _, estimate := range []time.Duration{0, worthSharing, worthStarting} {
				counts := make([]int, tasks)
				j.Work = func(c Cursor) {
					for task, ok := c.Next(); ok; task, ok = c.Next() {
						if task%16 == 0 {
							runtime.Gosched() // so that others join
						}
						counts[task]++
					}
				}
				j.Run(tasks, estimate)
				j.Work = nil
				for task, n := range counts {
					if n != 1 {
						t.Errorf("task %d of %d ran %d times", task, tasks, n)
						return
					}
				}
			}
		}
	}
}

func TestEveryTaskRunsOnce(t *testing.T) {
	withHelpers(t, func(t *testing.T) { countTasks(t, 50) })
}

func TestConcurrentJobs(t *testing.T) {
	withHelpers(t, func(t *testing.T) {
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() { countTasks(t, 15) })
		}
		wg.Wait()
		if shared.job.Load() != nil {
			t.Error("a finished job is still posted")
		}
	})
}

func TestRunWaitsForSlowHelper(t *testing.T) {
	needHelpers(t)
	withHelpers(t, func(t *testing.T) {
		var j Job
		for range 5 {
			var joined, working atomic.Int32
			j.Work = func(c Cursor) {
				if !c.unpublished { // a helper
					working.Add(1)
					joined.Add(1)
					await(t, "the caller to block", func() bool { return j.state.Load()&awaited != 0 })
					working.Add(-1)
					return
				}
				c.Next()
				await(t, "a helper", func() bool {
					startHelpers(8, worthStarting) // one may have stopped spinning before the job was published
					return joined.Load() > 0
				})
			}
			if j.Run(8, worthStarting); working.Load() != 0 {
				t.Fatal("Run returned while a helper was at work")
			}
		}
	})
}

func needHelpers(t *testing.T) {
	if sysinfo.Workers() < 2 {
		testenv.Skip(t, "helpers need a second core")
	}
}

func TestLateHelperIsTurnedAway(t *testing.T) {
	var calls atomic.Int32
	j := Job{Work: func(Cursor) { calls.Add(1) }}
	j.Run(8, worthStarting)
	before := calls.Load()
	if j.help(1); calls.Load() != before {
		t.Error("a helper joined a job that had ended")
	}
}

func TestHelpersExitWhenIdle(t *testing.T) {
	needHelpers(t)
	awaitIdle(t)
	var helped atomic.Bool
	j := Job{Work: func(c Cursor) {
		if !c.unpublished {
			helped.Store(true)
		}
		c.Next()
		time.Sleep(spinTime)
	}}
	await(t, "a helper", func() bool {
		j.Run(2, worthStarting)
		return helped.Load()
	})
	awaitIdle(t)
	goleak.VerifyNone(t)
}
