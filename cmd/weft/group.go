package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
)

// groupFlags are the flags that run a program on several devices.
type groupFlags struct {
	devices, shard []string
	mpi            bool

	given []string    // the names of the inputs, in the command line's order
	group *weft.Group // nil without --devices or --mpi
}

func (f *groupFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.devices, "devices", nil, "run on all the devices with these `NAMES` at once, such as cpu:0,cpu:1")
	cmd.Flags().BoolVar(&f.mpi, "mpi", false, "run on the devices of all the ranks that mpirun or srun has started")
	cmd.Flags().StringSliceVar(&f.shard, "shard", nil,
		"share the rows of the inputs with these `NAMES` among the devices (default: the first array, and all with as many rows)")
}

// open returns the runtime on one device, or else on this process's first in the group that it makes.
func (f *groupFlags) open(cmd *cobra.Command, w world, device string, given inputs, opts ...weft.Option) (*weft.Runtime, error) {
	names := f.devices
	if len(names) > 0 {
		device, opts = names[0], append(opts, weft.WithCPUDevices(cpusFor(names)))
	} else if cmd.Flags().Changed("device") {
		names = []string{device}
	}
	rt, err := openRuntime(cmd, device, opts...)
	if err != nil || len(f.devices) == 0 && !f.mpi {
		return rt, err
	}
	devices := make([]*weft.Device, len(names))
	for i := 0; i < len(devices) && err == nil; i++ {
		devices[i], err = rt.Device(names[i])
	}
	if f.given = given.names(); err == nil {
		f.group, err = w.Group(cmd.Context(), rt, devices...)
	}
	if err != nil {
		_ = rt.Close() // it has done no work
		return nil, err
	}
	return rt.On(f.group.Devices()[0]), nil
}

func (f *groupFlags) check(cmd *cobra.Command, j job) error {
	switch changed := cmd.Flags().Changed; {
	case changed("devices") && changed("device"):
		return misusef("give --device or --devices, not both")
	case changed("devices") && (len(f.devices) == 0 || slices.Contains(f.devices, "")):
		return misusef("--devices needs names with commas between, such as cpu:0,cpu:1")
	case changed("shard") && !changed("devices") && !f.mpi:
		return misusef("--shard needs --devices or --mpi")
	}
	for _, name := range f.shard {
		if !j.Reads(name) {
			return misusef("--shard: the %s has no input %q", j.noun(), name)
		}
	}
	return nil
}

// cpusFor returns how many logical CPU devices it takes for all the names to exist.
func cpusFor(names []string) int {
	count := 1
	for _, name := range names {
		digits, isCPU := strings.CutPrefix(strings.ToLower(strings.TrimSpace(name)), "cpu:")
		if index, err := strconv.Atoi(digits); isCPU && err == nil {
			count = max(count, index+1)
		}
	}
	return count
}

// sharded returns the inputs of a program whose rows are shared out. It takes all their names, in order of first use.
func (f *groupFlags) sharded(cmd *cobra.Command, names []string, values lang.Inputs) []string {
	if cmd.Flags().Changed("shard") {
		return f.shard
	}
	return likeFirst(slices.Concat(f.given, names), values)
}

// likeFirst returns the first of the names that has rows, and all that have as many.
func likeFirst(names []string, values lang.Inputs) (chosen []string) {
	rows, seen := 0, make(map[string]bool)
	for _, name := range names {
		x, ok := values[name].(weft.Source)
		if ok && len(x.Shape()) > 0 && !seen[name] && (chosen == nil || x.Shape()[0] == rows) {
			chosen, rows = append(chosen, name), x.Shape()[0]
		}
		seen[name] = true
	}
	return chosen
}
