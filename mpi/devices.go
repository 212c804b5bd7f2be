package mpi

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// gpuMasks are the variables with which a launcher gives each rank GPUs of its own. Equal values
// do not prove equal GPUs: under Slurm's --gpus-per-task=2, every task has CUDA_VISIBLE_DEVICES=0,1
// for a different pair. So they serve only where there is no UUID, or no driver has been loaded yet.
var gpuMasks = []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}

func digestGPUMasks() uint64 {
	var values []string
	for _, name := range gpuMasks {
		values = append(values, os.Getenv(name))
	}
	return digest(fmt.Sprintf("%q", values))
}

// chooseDevices returns the given devices, or the rank's own if none are given. Every rank must call it.
func (w *World) chooseDevices(ctx context.Context, rt *weft.Runtime, given []*weft.Device) ([]*weft.Device, error) {
	offered := given
	if len(given) == 0 {
		offered = likeDefault(rt)
	}
	names := hardwareNames(offered)
	lists, err := w.turns.ListDevices(ctx, strings.Join(names, " "))
	if err != nil || len(given) > 0 || len(w.host.members) < 2 {
		return offered, err
	}
	var seen [][]string
	for _, rank := range w.host.members {
		seen = append(seen, strings.Fields(lists[rank]))
	}
	own := divide(seen)[w.host.ranks.place]
	var chosen []*weft.Device
	for i, d := range offered {
		if names[i] == "" || slices.Contains(own, names[i]) {
			chosen = append(chosen, d)
		}
	}
	return chosen, nil
}

// likeDefault returns the devices with the driver and kind of the runtime's default one.
func likeDefault(rt *weft.Runtime) []*weft.Device {
	model := rt.DefaultDevice()
	if model == nil {
		return nil
	}
	var alike []*weft.Device
	for _, d := range rt.Manager().DevicesOfDriver(model.Driver()) {
		if d.Kind() == model.Kind() {
			alike = append(alike, d)
		}
	}
	if !slices.Contains(alike, model) {
		return []*weft.Device{model}
	}
	return alike
}

// hardwareNames returns a word for each device, which is the same for all the ranks on a host
// that see it. The word is empty for a logical CPU device, which is its process's own.
func hardwareNames(devices []*weft.Device) []string {
	names := make([]string, len(devices))
	for i, d := range devices {
		if d.Driver() == "cpu" {
			continue
		}
		if names[i] = access.HAL.UUID(d); names[i] == "" || slices.Contains(names[:i], names[i]) { // a UUID that repeats is no use
			names[i] = fmt.Sprintf("%v/%x", d, digestGPUMasks())
		}
	}
	return names
}

// divide takes the GPUs that each rank on a host sees, and returns those that each should use.
//
// Ranks that see the same set, in any order, each take a run of it. Those that see fewer choose
// first, and later ones leave alone what is taken, unless that is all they see. So ranks that
// see AB, BA, CD and C get A, B, D and C.
func divide(seen [][]string) (own [][]string) {
	teams := make(map[string][]int) // the ranks that see each set
	var sets []string
	for rank, gpus := range seen {
		set := strings.Join(slices.Sorted(slices.Values(gpus)), " ")
		if teams[set] = append(teams[set], rank); len(teams[set]) == 1 && len(gpus) > 0 {
			sets = append(sets, set)
		}
	}
	gpusOf := func(set string) []string { return seen[teams[set][0]] }
	slices.SortStableFunc(sets, func(a, b string) int { return len(gpusOf(a)) - len(gpusOf(b)) })

	own = make([][]string, len(seen))
	var taken []string
	for _, set := range sets {
		free := slices.DeleteFunc(slices.Clone(gpusOf(set)), func(gpu string) bool { return slices.Contains(taken, gpu) })
		if taken = append(taken, free...); len(free) == 0 {
			free = gpusOf(set)
		}
		for place, rank := range teams[set] {
			start, end := sysinfo.Part(len(free), place, len(teams[set]))
			own[rank] = free[start:end]
		}
	}
	return own
}
