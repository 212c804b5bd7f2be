package sysinfo

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// Workers returns how many goroutines can compute at once: the least of
// GOMAXPROCS, the cores in the affinity mask, and the CPU quota rounded up. The
// last two are divided among the ranks of a job that share them.
//
// The default GOMAXPROCS is not enough to go by. It ignores the quotas of a
// cgroup's ancestors, makes 2 of a quota of 1, and can be turned off.
func Workers() int {
	// A running container can be resized, so the quota is read again each second.
	last := lastQuota.Load()
	if last == nil || time.Since(last.read) > time.Second {
		last = &quotaReading{local.workers(runtime.NumCPU(), Sharers()), time.Now()}
		lastQuota.Store(last)
	}
	return min(runtime.GOMAXPROCS(0), last.workers)
}

type quotaReading struct {
	workers int
	read    time.Time
}

var lastQuota atomic.Pointer[quotaReading]

// workers returns how many of the given cores the quota lets the process use.
func (h *host) workers(cores int, s Sharing) int {
	quota, _ := tightestQuota(h.cgroups().cpu)
	return int(min(float64(max(cores/s.Cores, 1)), math.Ceil(quota/float64(s.Host))))
}

// Cores returns the machine's hardware threads and its cores, whatever share of
// them this process may use.
func Cores() (logical, physical int) { return localCores() }

var localCores = sync.OnceValues(local.cores)

func (h *host) cores() (logical, physical int) {
	count := func(logical bool) int {
		n, err := ask(h, func(ctx context.Context) (int, error) { return cpu.CountsWithContext(ctx, logical) })
		if err != nil || n <= 0 {
			return unknown
		}
		return n
	}
	return count(true), count(false)
}

// Model returns the processor's name, or "" if that is unknown. The first call
// asks about every core, which is too slow for start-up.
func Model() string { return localModel() }

var localModel = sync.OnceValue(local.model)

func (h *host) model() string {
	cores, _ := ask(h, cpu.InfoWithContext) // a failure may still name the first core
	if len(cores) == 0 || cores[0].ModelName == "Undefined" {
		return ""
	}
	return strings.Join(strings.Fields(cores[0].ModelName), " ")
}

// Caches returns the bytes in a core's L2 cache and in the L3 cache that it
// shares. Where the system does not tell, they are modest guesses.
var Caches = sync.OnceValues(func() (l2, l3 int) {
	guess := 512 << 10
	if runtime.GOARCH == "arm64" {
		guess = 1 << 20 // the least that a core of a Graviton 2 or later has, or its share on Apple's M series
	}
	return cacheSize(2, guess), cacheSize(3, 16<<20)
})

func cacheSize(index, otherwise int) int {
	text, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu0/cache/index%d/size", index))
	var kib int
	if _, parseErr := fmt.Sscanf(string(text), "%dK", &kib); err != nil || parseErr != nil || kib < 128 {
		return otherwise
	}
	return kib << 10
}
