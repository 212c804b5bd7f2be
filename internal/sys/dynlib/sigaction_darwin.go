package dynlib

import (
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// action is the C library's struct sigaction.
type action struct {
	handler uintptr
	_       [2]uint32 // mask and flags
}

var findSigaction = sync.OnceValues(func() (uintptr, error) { return lookup(purego.RTLD_DEFAULT, "sigaction") })

// sigaction cannot fail for a signal that can be handled.
func sigaction(signal int, set, get *action) {
	if f, err := findSigaction(); err == nil {
		Func(f).Call(uintptr(signal), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)))
	}
}
