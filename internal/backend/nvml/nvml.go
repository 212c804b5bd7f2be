// Package nvml reads the memory use and utilization of NVIDIA's GPUs from their management
// library, NVML. It takes a GPU's UUID, so it serves both the CUDA and the OpenCL driver, and
// gives -1 for each figure that is unknown. Of weft's packages it imports only dynlib.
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
	// UUID names the GPU, because NVML numbers GPUs differently from the drivers. If it is
	// empty, only Total is known.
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

// self returns the bytes that this process uses. It also reports whether NVML can see the
// process, in which case a lack of samples means that the process is idle.
//
// NVML may list processes by their PIDs on the host. In a container, then, a missing PID means
// nothing, and a matching one may be another process's. A match is believed there only if
// this process has a context on the GPU.
func (m *Monitor) self() (bytes int64, visible bool) {
	processes, ok := m.device().processes()
	if !ok || !m.InUse() && inContainer() {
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

// inContainer reports whether this process's PID may differ from the one that the host knows it by.
var inContainer = sync.OnceValue(func() bool {
	const hostNamespace = "pid:[4026531836]" // the initial PID namespace always has this inode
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
