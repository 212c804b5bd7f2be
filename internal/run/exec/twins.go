package exec

import (
	"slices"
	"strconv"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/fuse"
)

// twins are the steps of a plan that can share one executable. Their kernels are equal but for some
// numbers, as when each layer of a quantised model has its own scale. A launch supplies those as parameters.
type twins struct {
	steps   []int
	varying []kernel.Value // the constants that are not the same in all
}

// findTwins puts each step in a group, in the order of the groups' first steps. Unless they may share, each has its own.
func findTwins(steps []*fuse.Step, mayShare bool) (groups []twins) {
	known := make(map[string]int)
	for i, step := range steps {
		if !mayShare || len(steps) == 1 {
			groups = append(groups, twins{steps: []int{i}})
			continue
		}
		k := step.Kernel
		literals := k.Literals()
		key := k.WithParams(literals).Key() + strconv.Itoa(k.Params)
		if _, ok := known[key]; !ok {
			known[key], groups = len(groups), append(groups, twins{steps: []int{i}})
			continue
		}
		g := &groups[known[key]]
		g.steps = append(g.steps, i)
		for _, v := range literals {
			if *k.Body.At(v) != *steps[g.steps[0]].Kernel.Body.At(v) && !slices.Contains(g.varying, v) {
				g.varying = append(g.varying, v)
			}
		}
	}
	for _, g := range groups {
		slices.Sort(g.varying)
	}
	return groups
}

// literals returns the further parameters for one of the group's kernels.
func (g twins) literals(k *kernel.Kernel) (bits []uint64) {
	for _, v := range g.varying {
		bits = append(bits, k.Body.At(v).Imm)
	}
	return bits
}
