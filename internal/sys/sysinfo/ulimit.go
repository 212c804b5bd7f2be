package sysinfo

import (
	"math"
	"strings"
)

// ProcessRoom returns the bytes that this process may still map under its own limits,
// which ulimit -d and -v and some batch schedulers set. It knows those only on Linux.
func ProcessRoom() int64 { return local.processRoom() }

func (h *host) processRoom() int64 {
	room := int64(math.MaxInt64)
	for line := range strings.Lines(h.root.text("proc/self/limits")) {
		for name, used := range map[string]string{"Max data size": "VmData", "Max address space": "VmSize"} {
			rest, ok := strings.CutPrefix(line, name)
			soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			if limit := number(soft); ok && limit > 0 {
				room = min(room, max(limit-max(number(h.status(used)), 0)<<10, 0))
			}
		}
	}
	return room
}
