//go:build !android && (amd64 || arm64)

package dynlib

import (
	"syscall"
	"unsafe"
)

// action is the kernel's struct sigaction.
type action struct {
	handler uintptr
	_       [3]uint64 // flags, restorer and mask
}

// sigaction cannot fail for a signal that can be handled.
func sigaction(signal int, set, get *action) {
	const maskSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)), maskSize, 0, 0)
}
