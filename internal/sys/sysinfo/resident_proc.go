//go:build !darwin && !freebsd && !openbsd && !windows

package sysinfo

// resident returns the bytes of this process that are in memory, or unknown.
func resident() int64 {
	if kib := number(local.status("VmRSS")); kib > 0 {
		return kib << 10
	}
	return unknown
}
