package sysinfo

import "github.com/shirou/gopsutil/v4/mem"

// MemoryLimit returns the bytes of memory that the process can use at full speed, and
// false if that is unknown.
func MemoryLimit() (int64, bool) {
	limit := local.memoryLimit()
	return limit, limit != unknown
}

// memoryLimit also heeds memory.high. Above that the kernel does not kill a group, but
// throttles it until it all but stops.
func (h *host) memoryLimit() int64 {
	total, _ := h.machineMemory()
	limit, _ := tightestMemory(h.cgroups().memory, total)
	for _, g := range h.cgroups().memory {
		if high := number(g.text("memory.high")); high > 0 && (high < limit || limit == unknown) {
			limit = high
		}
	}
	return limit
}

// Memory returns the bytes that the container has and uses, or those of the
// machine if no container sets a lower limit, and the bytes of this process that
// are resident. File cache that the system can drop does not count as used.
func Memory() (total, used, process int64) {
	total, used = local.memory()
	return total, used, resident()
}

func (h *host) memory() (total, used int64) {
	total, used = h.machineMemory()
	if limit, group := tightestMemory(h.cgroups().memory, total); group != nil {
		return limit, min(group.memoryUsed(), limit)
	}
	return total, used
}

// noLimit is more than any machine has. Version 1 spells "none" as nearly 1<<63.
const noLimit = 1 << 60

func (h *host) machineMemory() (total, used int64) {
	m, err := ask(h, mem.VirtualMemoryWithContext)
	switch {
	case err != nil || m.Total == 0 || m.Total >= noLimit:
		return unknown, unknown
	case m.Available == 0 || m.Available >= m.Total:
		return int64(m.Total), unknown
	}
	return int64(m.Total), int64(m.Total - m.Available)
}

// tightestMemory returns the least of the groups' limits and the group that has
// it, or else the machine's total and nil. Of equal limits the outer one counts,
// as it is reached first.
func tightestMemory(groups []cgroup, total int64) (limit int64, group *cgroup) {
	limit = total
	if total == unknown {
		limit = noLimit
	}
	for i, g := range groups {
		own := g.memoryLimit()
		if own <= 0 || own > limit || own == total {
			continue
		}
		// Before Linux 5.11, a group of version 1 could leave its children unbound.
		if i == 0 || g.v2 || g.text("memory.use_hierarchy") != "0" {
			limit, group = own, &groups[i]
		}
	}
	// Version 1 also tells the limit of ancestors that are not mounted. The
	// outermost group in sight is then the nearest measure of what they use.
	if len(groups) > 0 && !groups[0].v2 {
		if hidden := number(groups[0].field("memory.stat", "hierarchical_memory_limit")); hidden > 0 && hidden < limit {
			limit, group = hidden, &groups[len(groups)-1]
		}
	}
	if group == nil {
		return total, nil
	}
	return limit, group
}

func (g cgroup) memoryLimit() int64 {
	if g.v2 {
		return number(g.text("memory.max"))
	}
	return number(g.text("memory.limit_in_bytes"))
}

// memoryUsed leaves out inactive file cache, as docker stats does.
func (g cgroup) memoryUsed() int64 {
	usage, inactive := "memory.usage_in_bytes", "total_inactive_file"
	if g.v2 {
		usage, inactive = "memory.current", "inactive_file"
	}
	used := number(g.text(usage))
	if used <= 0 {
		return unknown
	}
	if cache := number(g.field("memory.stat", inactive)); cache > 0 && cache < used {
		return used - cache
	}
	return used
}
