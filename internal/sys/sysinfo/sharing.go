package sysinfo

import "sync/atomic"

// Sharing counts the ranks of a job, this one among them, that draw on the same resources.
type Sharing struct {
	Host  int // those on the host, which share its memory and a container's quota
	Cores int // those of them that may run on the same cores
}

var sharing atomic.Pointer[Sharing]

// Share leaves the process only its part of what s counts the sharers of.
func Share(s Sharing) {
	sharing.Store(&s)
	lastQuota.Store(nil)
}

// Sharers returns what was given to Share, or else counts this process alone.
func Sharers() Sharing {
	if s := sharing.Load(); s != nil {
		return *s
	}
	return Sharing{1, 1}
}
