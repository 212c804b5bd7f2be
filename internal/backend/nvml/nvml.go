// Package nvml reads the memory use and utilization of NVIDIA's GPUs from their
// management library, for whichever driver runs them.
package nvml

import (
	"context"
	"os"
	"runtime"
	"sync"
	"time"
)

const unknown = -1

// Monitor implements driver.Monitor. The library is loaded when a figure is first wanted.
type Monitor struct {
	// UUID names the GPU, as NVML's indices are not the drivers'. If it is empty, only Total is known.
	UUID  string
	Total int64
	// InUse reports whether the driver has a context on the GPU.
	InUse func() bool

	once   sync.Once
	handle device
}

func (m *Monitor) device() device {
	m.once.Do(func() { m.handle = find(m.UUID) })
	return m.handle
}

// MemoryUse returns bytes: in all, used by anyone, and used by this process.
func (m *Monitor) MemoryUse() (total, used, process int64) {
	mem, ok := m.device().memory()
	if !ok {
		return m.Total, unknown, unknown
	}
	process, _ = m.self()
	return int64(mem.total), int64(mem.used), process
}

// self returns this process's memory, and whether NVML's silence about it means that it is idle.
//
// NVML may number processes as the host does. In a container, then, an absence means
// nothing, and a match is believed only if there is a context to account for it.
func (m *Monitor) self() (bytes int64, visible bool) {
	processes, ok := m.device().processes()
	if !ok || !m.InUse() && contained() {
		return unknown, false
	}
	for _, p := range processes {
		if int(p.pid) == os.Getpid() {
			return max(int64(p.usedGpuMemory), unknown), true
		}
	}
	if m.InUse() {
		return unknown, false
	}
	return 0, true
}

// contained reports whether the process's number may not be the host's for it.
var contained = sync.OnceValue(func() bool {
	const hostNamespace = "pid:[4026531836]" // Linux fixes the inode of the first
	link, _ := os.Readlink("/proc/self/ns/pid")
	return runtime.GOOS == "linux" && link != hostNamespace
})

// Utilization returns the percentage of the next window in which kernels ran: anyone's,
// and this process's. NVML's own periods are 1/6 s to 1 s long, so it lags by that much.
func (m *Monitor) Utilization(ctx context.Context, window time.Duration) (system, process float64) {
	const period = 100 * time.Millisecond
	if _, ok := m.device().utilization(); !ok {
		return unknown, unknown
	}
	began, readings := time.Now(), max(window/period, 1)
	var all mean
	for i := time.Duration(0); i < readings && ctx.Err() == nil; i++ {
		select {
		case <-ctx.Done():
		case <-time.After(window / readings):
		}
		if u, ok := m.device().utilization(); ok {
			all.add(u.gpu)
		}
	}
	samples, ok := m.device().samples(began.UnixMicro())
	if _, visible := m.self(); !ok || !visible {
		return all.value(unknown), unknown
	}
	var own mean
	for _, s := range samples {
		if int(s.pid) == os.Getpid() {
			own.add(s.smUtil)
		}
	}
	return all.value(unknown), own.value(0)
}

// mean averages percentages.
type mean struct{ sum, n float64 }

func (m *mean) add(percent uint32) { m.sum, m.n = m.sum+float64(min(percent, 100)), m.n+1 }

func (m *mean) value(ifNone float64) float64 {
	if m.n == 0 {
		return ifNone
	}
	return m.sum / m.n
}
