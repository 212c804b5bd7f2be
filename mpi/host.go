package mpi

import (
	"fmt"
	"hash/fnv"
	"runtime"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/sysinfo"
	"github.com/weft/weft/mpi/internal/libmpi"
)

// seat is a rank's place among those that share something.
type seat struct{ place, among int }

// host is how a rank shares its machine: with all the ranks there, with those that may run on
// the same cores, and with those that have the same [gpuMasks].
type host struct {
	ranks, cores, masks seat
	members             []int // the world's number for each of the ranks there
}

var alone = host{ranks: seat{0, 1}, cores: seat{0, 1}, masks: seat{0, 1}}

// greeting is what a rank tells the others on its host as it starts.
type greeting struct{ Rank, Cores, Masks uint64 }

func meetOnHost(c *libmpi.Comm, memory *staging) (host, error) {
	all, place, err := libmpi.OnHost(c, greeting{uint64(c.Rank), digest(allowedCores()), digestGPUMasks()}, memory.receiveRing)
	if err != nil {
		return host{}, err
	}
	h := host{
		ranks: seat{place, len(all)},
		cores: seatAmong(all, place, func(g greeting) bool { return g.Cores == all[place].Cores }),
		masks: seatAmong(all, place, func(g greeting) bool { return g.Masks == all[place].Masks }),
	}
	for _, g := range all {
		h.members = append(h.members, int(g.Rank))
	}
	return h, nil
}

func digest(text string) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, text)
	return h.Sum64()
}

// seatAmong returns the seat of all[place] among the elements that are like it.
func seatAmong[T any](all []T, place int, alike func(T) bool) (s seat) {
	for i, other := range all {
		if i == place {
			s.place = s.among
		}
		if alike(other) {
			s.among++
		}
	}
	return s
}

// warnOfIdleCores speaks up if a launcher's habit of binding each rank to one core wastes most of the host.
func (h host) warnOfIdleCores(rt *weft.Runtime) {
	_, cores := sysinfo.Cores()
	if used := runtime.NumCPU() * h.ranks.among / h.cores.among; bindsByDefault() && h.ranks.place == 0 && 2*used < cores {
		rt.Logger().Warn("mpirun has bound the ranks to few of this host's cores; give it --bind-to none", "used", used, "cores", cores)
	}
}
