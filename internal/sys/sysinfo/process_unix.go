//go:build unix

package sysinfo

import (
	"syscall"
	"time"
)

// processTime returns the CPU time that this process has had, or unknown.
func processTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return unknown
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
