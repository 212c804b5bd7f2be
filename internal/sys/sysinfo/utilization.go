package sysinfo

import (
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// Utilization waits for window, and returns the percentage of the CPU open to
// this process that everyone used meanwhile, and that this process used. That CPU
// is the container's quota, or the cores of the affinity mask if they are fewer.
// GOMAXPROCS has no part in it, as it binds neither other processes nor native threads.
//
// Both are unknown if ctx ends first. The system counts in ticks of about 10 ms,
// so a window should span many of them.
func Utilization(ctx context.Context, window time.Duration) (system, process float64) {
	if window <= 0 {
		return unknown, unknown
	}
	m := local.newMeter(runtime.NumCPU())
	before := m.sample()
	select {
	case <-ctx.Done():
		return unknown, unknown
	case <-time.After(window):
		return m.between(before, m.sample())
	}
}

// A meter measures the use of the CPU that is open to this process.
type meter struct {
	host     *host
	capacity float64 // in cores
	mask     coreSet // nil if unknown
	group    *cgroup // the one whose quota is the capacity, if any
}

// newMeter takes the process to have the given cores if its mask is unknown.
func (h *host) newMeter(cores int) meter {
	m := meter{host: h, capacity: float64(cores), mask: parseCores(h.status("Cpus_allowed_list"))}
	// A mask can name cores that are not online.
	if online := m.inMask(h.coreTimes()); m.mask != nil && len(online) > 0 {
		m.capacity = float64(len(online))
	} else {
		m.mask = nil
	}
	if quota, group := tightestQuota(h.cgroups().cpu); quota < m.capacity {
		m.capacity, m.group = quota, group
	}
	return m
}

// A sample holds running totals of CPU time.
type sample struct {
	at             time.Time
	process, group time.Duration // or unknown
	busy, idle     float64       // seconds, over the cores of the mask
	cores          int
}

func (m meter) sample() sample {
	s := sample{group: unknown}
	for _, t := range m.inMask(m.host.coreTimes()) {
		s.busy += t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal // User includes Guest
		s.idle += t.Idle + t.Iowait
		s.cores++
	}
	if m.group != nil {
		s.group = m.host.groupTime(m.group)
	}
	s.at, s.process = time.Now(), processTime()
	return s
}

func (m meter) between(a, b sample) (system, process float64) {
	share := func(from, to time.Duration) float64 {
		if from == unknown || to == unknown {
			return unknown
		}
		return percent((to - from).Seconds(), b.at.Sub(a.at).Seconds()*m.capacity)
	}
	system, process = share(a.group, b.group), share(a.process, b.process)
	if system == unknown && a.cores == b.cores {
		system = percent(b.busy-a.busy, b.busy-a.busy+b.idle-a.idle)
	}
	if system != unknown {
		system = max(system, process) // the process has the finer clock
	}
	return system, process
}

func percent(part, whole float64) float64 {
	if part >= 0 && whole > 0 {
		return min(100*part/whole, 100)
	}
	return unknown
}

func (h *host) coreTimes() []cpu.TimesStat {
	times, _ := ask(h, func(ctx context.Context) ([]cpu.TimesStat, error) { return cpu.TimesWithContext(ctx, true) })
	return times
}

func (m meter) inMask(times []cpu.TimesStat) (kept []cpu.TimesStat) {
	for _, t := range times {
		if m.mask == nil || m.mask.has(number(strings.TrimPrefix(t.CPU, "cpu"))) {
			kept = append(kept, t)
		}
	}
	return kept
}

// A coreSet is ranges of cores' numbers, each with both its ends.
type coreSet [][2]int64

// parseCores reads a list such as "0-3,8". It returns nil if that is malformed.
func parseCores(list string) (set coreSet) {
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, high := number(first), number(last)
		if low == unknown || high < low {
			return nil
		}
		set = append(set, [2]int64{low, high})
	}
	return set
}

func (s coreSet) has(core int64) bool {
	for _, r := range s {
		if r[0] <= core && core <= r[1] {
			return true
		}
	}
	return false
}
