package nvml

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

var api struct {
	Init                        dynlib.Func `version:"_v2"`
	DeviceGetHandleByUUID       dynlib.Func
	DeviceGetMemoryInfo         dynlib.Func
	DeviceGetUtilizationRates   dynlib.Func
	DeviceGetProcessUtilization dynlib.Func
}

// newer holds a function that drivers from before CUDA 11 lack, and is 0 there. Its third version
// is not used: it adds nothing, and some releases of driver 535 lack it or write longer records.
var newer struct {
	DeviceGetComputeRunningProcesses dynlib.Func `version:"_v2"`
}

type status uint32

const (
	success          status = 0 // NVML_SUCCESS
	notFound         status = 6 // NVML_ERROR_NOT_FOUND
	insufficientSize status = 7 // NVML_ERROR_INSUFFICIENT_SIZE
)

type memory struct { // nvmlMemory_t
	total uint64
	free  uint64
	used  uint64
}

type utilization struct { // nvmlUtilization_t
	gpu    uint32
	memory uint32
}

type process struct { // nvmlProcessInfo_v2_t
	pid               uint32
	usedGpuMemory     uint64 // all ones if unknown
	gpuInstanceID     uint32
	computeInstanceID uint32
}

type sample struct { // nvmlProcessUtilizationSample_t
	pid       uint32
	timeStamp uint64
	smUtil    uint32
	memUtil   uint32
	encUtil   uint32
	decUtil   uint32
}

// load starts the library for the rest of the process's life.
var load = sync.OnceValue(func() error {
	names := []string{"libnvidia-ml.so.1", "nvml.dll"}
	if dir := os.Getenv("ProgramW6432"); dir != "" {
		names = append(names, filepath.Join(dir, "NVIDIA Corporation", "NVSMI", "nvml.dll"))
	}
	l, err := dynlib.Open(dynlib.Named("WEFT_NVML_LIBRARY", names...)...)
	if err == nil {
		err = l.Bind("nvml", &api)
	}
	if err != nil {
		return err
	}
	_ = l.Bind("nvml", &newer) // without it, a process's share is unknown
	defer dynlib.KeepSignals()()
	if status(api.Init.Call()) != success {
		return errors.New("NVML does not start")
	}
	return nil
})

type device uintptr

// find returns the GPU or MIG instance that has a UUID, or 0 if NVML does not know it.
func find(uuid string) device {
	if uuid == "" || load() != nil {
		return 0
	}
	for _, prefix := range []string{"GPU-", "MIG-"} {
		var d device
		if name := []byte(prefix + uuid + "\x00"); status(api.DeviceGetHandleByUUID.Call(uintptr(unsafe.Pointer(&name[0])), uintptr(unsafe.Pointer(&d)))) == success {
			return d
		}
	}
	return 0
}

func (d device) memory() (m memory, ok bool) {
	ok = d != 0 && status(api.DeviceGetMemoryInfo.Call(uintptr(d), uintptr(unsafe.Pointer(&m)))) == success
	return m, ok
}

func (d device) utilization() (u utilization, ok bool) {
	ok = d != 0 && status(api.DeviceGetUtilizationRates.Call(uintptr(d), uintptr(unsafe.Pointer(&u)))) == success
	return u, ok
}

func (d device) processes() ([]process, bool) {
	if d == 0 || newer.DeviceGetComputeRunningProcesses == 0 {
		return nil, false
	}
	return list(func(n *uint32, first *process) status {
		return status(newer.DeviceGetComputeRunningProcesses.Call(uintptr(d), uintptr(unsafe.Pointer(n)), uintptr(unsafe.Pointer(first))))
	})
}

// samples returns the processes' utilization samples since a Unix time in microseconds. An idle process has none.
func (d device) samples(since int64) ([]sample, bool) {
	return list(func(n *uint32, first *sample) status {
		s := status(api.DeviceGetProcessUtilization.Call(uintptr(d), uintptr(unsafe.Pointer(first)), uintptr(unsafe.Pointer(n)), uintptr(since)))
		if s == notFound {
			*n, s = 0, success
		}
		return s
	})
}

// list calls fill with ever larger slices until the items fit. Their number may grow between
// two calls, as processes start.
func list[T any](fill func(n *uint32, first *T) status) ([]T, bool) {
	const most = 1 << 16
	for room := uint32(64); room <= most; {
		items, n := make([]T, room), room
		if s := fill(&n, &items[0]); s != insufficientSize {
			return items[:min(n, room)], s == success
		}
		room = 2 * max(room, min(n, most))
	}
	return nil, false
}
