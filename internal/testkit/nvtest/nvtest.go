// Package nvtest is a strict test double of libcuda, NVRTC, cuBLAS and NVML, for machines without a GPU.
//
// It is one library, built from testdata against NVIDIA's headers. The real NVRTC compiles every
// kernel, but what runs is the same source compiled for the host, with its memory accesses and barriers
// checked. So it does not check PTX, warps, races between blocks or a GPU's NaN payloads. Queued work
// runs only when something waits for it. A misuse returns an error and is logged.
//
// WEFT_TEST_CUDA names a prefix with these conda-forge packages: cuda-nvrtc-dev, cuda-cudart-dev,
// cuda-crt-dev_linux-64, cuda-driver-dev, cuda-nvml-dev and libcublas-dev, which needs no dependencies.
//
// The devices are below. Ordinals in this package ignore CUDA_VISIBLE_DEVICES.
//
//	ordinal  name        code   memory  other processes' MiB and utilization
//	0        Double A80  sm_80  2 GiB   48 and 11%, 80 and 23%
//	1        Double T75  sm_75  1 GiB   16 and 5%, 24 and 0%, 56 and 14%
//
// While this process holds a context, NVML lists it with what it has allocated, and 37%.
//
// For child processes, the library reads some settings when it loads: WEFT_DOUBLE_CORRUPT is an ordinal
// for [Double.Corrupt], and WEFT_DOUBLE_UUID0 and WEFT_DOUBLE_UUID1 are the devices' UUIDs.
//
// It may import testenv and internal/sys.
package nvtest

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/testkit/testenv"
)

// Double controls the library. Its state is the process's, so tests that use it must not be parallel.
type Double struct {
	c struct {
		NextMisuse, Live, Contexts, Calls, UUID, Reset                            dynlib.Func
		LimitMemory, FailNext, Lose, SetPeers, LimitThreads, Corrupt, HideProcess dynlib.Func
	}
}

// Open loads the double, or skips the test if it is unavailable. When the test ends,
// injected faults are undone, and any misuse left in the log fails it.
func Open(t testing.TB) *Double {
	t.Helper()
	path, err := Library()
	if errors.Is(err, ErrUnavailable) {
		testenv.Skip(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	lib, err := dynlib.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	d := new(Double)
	if err := lib.Bind("double_", &d.c); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		d.c.Reset.Call()
		for _, misuse := range d.Misuses() {
			t.Errorf("misuse of NVIDIA's libraries: %s", misuse)
		}
	})
	return d
}

// Misuses returns the log and empties it. Running out of memory, injected faults
// and the later reports of a sticky error are not misuses.
func (d *Double) Misuses() []string {
	var all []string
	buffer := make([]byte, 4096)
	for {
		n := d.c.NextMisuse.Call(uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
		if n == 0 {
			return all
		}
		all = append(all, string(buffer[:n]))
	}
}

// Live counts the contexts, allocations, streams, events, modules and cuBLAS handles that exist.
func (d *Double) Live() int { return int(d.c.Live.Call()) }

// Contexts counts the contexts that the process has ever made on a device.
func (d *Double) Contexts(ordinal int) int { return int(d.c.Contexts.Call(uintptr(ordinal))) }

// Calls counts the successful calls of a function so far. Its name may lack a suffix such as _v2.
func (d *Double) Calls(name string) int {
	return int(d.c.Calls.Call(uintptr(unsafe.Pointer(cString(name)))))
}

// UUID returns a device's, without the prefix "GPU-".
func (d *Double) UUID(ordinal int) string {
	buffer := make([]byte, 64)
	n := d.c.UUID.Call(uintptr(ordinal), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
	return string(buffer[:n])
}

// LimitMemory bounds all that the process holds on a device, and a negative size lifts the bound.
// Besides allocations, a module or a stream takes 4 KiB and a cuBLAS handle 16 KiB.
func (d *Double) LimitMemory(ordinal int, bytes int64) {
	d.c.LimitMemory.Call(uintptr(ordinal), uintptr(bytes))
}

// FailNext makes the next call of a function do nothing and return code.
func (d *Double) FailNext(name string, code int) {
	d.c.FailNext.Call(uintptr(unsafe.Pointer(cString(name))), uintptr(code))
}

// Lose makes the next kernel or cuBLAS product on a device fault with the sticky CUDA_ERROR_LAUNCH_FAILED.
func (d *Double) Lose(ordinal int) { d.c.Lose.Call(uintptr(ordinal)) }

// SetPeers says whether the devices can access each other's memory. At first they cannot.
func (d *Double) SetPeers(on bool) { d.c.SetPeers.Call(cBool(on)) }

// LimitThreads bounds every kernel's blocks, as if it needed many registers.
func (d *Double) LimitThreads(n int) { d.c.LimitThreads.Call(uintptr(n)) }

// Corrupt makes kernels and cuBLAS products on a device silently do nothing.
func (d *Double) Corrupt(ordinal int, on bool) { d.c.Corrupt.Call(uintptr(ordinal), cBool(on)) }

// HideProcess makes NVML list this process under another PID, as it does in a container.
func (d *Double) HideProcess(on bool) { d.c.HideProcess.Call(cBool(on)) }

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func cBool(b bool) uintptr {
	if b {
		return 1
	}
	return 0
}
