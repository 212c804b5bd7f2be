package mpi

import (
	"fmt"
	"hash/fnv"
	"os"
	"runtime"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/sysinfo"
	"github.com/weft/weft/mpi/internal/libmpi"
)

// seat is a rank's place among those that share something.
type seat struct{ place, among int }

// host is how a rank shares its machine: with all the ranks there, with those that
// may run on the same cores, and with those that see the same GPUs.
type host struct{ ranks, cores, gpus seat }

var alone = host{seat{0, 1}, seat{0, 1}, seat{0, 1}}

// gpuMasks are the variables with which a launcher gives each rank GPUs of its own.
var gpuMasks = []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}

func meetOnHost(c *libmpi.Comm, memory *staging) (host, error) {
	cores, gpus := fnv.New64a(), fnv.New64a()
	fmt.Fprint(cores, allowedCores())
	for _, name := range gpuMasks {
		fmt.Fprintf(gpus, "%q", os.Getenv(name))
	}
	views, place, err := libmpi.OnHost(c, [2]uint64{cores.Sum64(), gpus.Sum64()}, memory.receiveRing)
	if err != nil {
		return host{}, err
	}
	return host{seat{place, len(views)}, seatAmongAlike(views, place, 0), seatAmongAlike(views, place, 1)}, nil
}

func seatAmongAlike(views [][2]uint64, place, of int) (s seat) {
	for i, view := range views {
		if i == place {
			s.place = s.among
		}
		if view[of] == views[place][of] {
			s.among++
		}
	}
	return s
}

// share returns a seat's run of some things, or one that it has with others if there are too few.
func share[T any](things []T, s seat) []T {
	if len(things) < s.among {
		return things[s.place%len(things):][:1]
	}
	return things[s.place*len(things)/s.among : (s.place+1)*len(things)/s.among]
}

// devices returns the rank's part of the devices that are like the runtime's default one.
func (h host) devices(rt *weft.Runtime) []*weft.Device {
	model := rt.DefaultDevice()
	if model == nil {
		return nil
	}
	var alike []*weft.Device
	for i := 0; ; i++ { // by name, so that no other driver is loaded
		d, err := rt.Device(fmt.Sprintf("%s:%d", model.Driver(), i))
		if err != nil {
			break
		}
		if d.Kind() == model.Kind() {
			alike = append(alike, d)
		}
	}
	switch {
	case !slices.Contains(alike, model):
		return []*weft.Device{model}
	case model.Driver() == "cpu": // its devices are this process's own, and share its part of the cores
		return alike
	}
	return share(alike, h.gpus)
}

// warnOfIdleCores speaks up if a launcher's habit of binding each rank to one core wastes most of the host.
func (h host) warnOfIdleCores(rt *weft.Runtime) {
	_, cores := sysinfo.Cores()
	if used := runtime.NumCPU() * h.ranks.among / h.cores.among; bindsByDefault() && h.ranks.place == 0 && 2*used < cores {
		rt.Logger().Warn("mpirun has bound the ranks to few of this host's cores; give it --bind-to none", "used", used, "cores", cores)
	}
}
