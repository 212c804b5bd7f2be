package sysinfo

import (
	"math"
	"strings"
	"time"
)

// tightestQuota returns the least of the groups' quotas, in cores, and the group
// that has it. Without any it returns infinity and nil.
func tightestQuota(groups []cgroup) (cores float64, group *cgroup) {
	cores = math.Inf(1)
	for i, g := range groups {
		if own := g.quota(); own != unknown && own <= cores {
			cores, group = own, &groups[i]
		}
	}
	return cores, group
}

// quota returns how many cores g may keep busy, or unknown if it sets no limit.
func (g cgroup) quota() float64 {
	var allowance, period string
	if g.v2 {
		var both bool
		if allowance, period, both = strings.Cut(g.text("cpu.max"), " "); !both {
			period = "100000" // the kernel's default
		}
	} else {
		allowance, period = g.text("cpu.cfs_quota_us"), g.text("cpu.cfs_period_us")
	}
	if a, p := number(allowance), number(period); a > 0 && p > 0 {
		return float64(a) / float64(p)
	}
	return unknown
}

// groupTime returns the CPU time that g's processes have had, or unknown.
func (h *host) groupTime(g *cgroup) time.Duration {
	if g.v2 {
		return max(time.Duration(number(g.field("cpu.stat", "usage_usec")))*time.Microsecond, unknown)
	}
	// In version 1 another controller counts it, perhaps in a hierarchy of its own.
	for _, twin := range h.cgroups().cpuacct {
		if twin.name == g.name && !twin.v2 {
			return time.Duration(number(twin.text("cpuacct.usage")))
		}
	}
	return unknown
}
