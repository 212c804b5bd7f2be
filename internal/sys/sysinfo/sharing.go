package sysinfo

import "sync/atomic"

// Sharing counts the ranks of a job, this one among them, that draw on the same resources.
type Sharing struct {
	Host  int // those on the host, which share its memory and a container's quota
	Cores int // those of them that may run on the same cores
	// GPUs counts those of them whose environment shows them the same GPUs, and GPUPlace is this one's place among those.
	GPUs, GPUPlace int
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
	return Sharing{Host: 1, Cores: 1, GPUs: 1}
}

// Part divides n things among some ranks, and returns the range for the rank at a place, counted
// from 0. With fewer things than ranks, each rank gets one, and some share. n must be positive.
func Part(n, place, ranks int) (start, end int) {
	if n < ranks {
		return place % n, place%n + 1
	}
	return place * n / ranks, (place + 1) * n / ranks
}
