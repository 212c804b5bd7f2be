package vectors

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// collectiveCase is a line of stablehlo/collectives.jsonl. Input and output i are on device i.
type collectiveCase struct {
	Name, Op string
	Attrs    struct {
		Groups  [][]int  `json:"replica_groups"` // padded with -1
		Pairs   [][2]int `json:"source_target_pairs"`
		Gather  int      `json:"all_gather_dim"`
		Scatter int      `json:"scatter_dimension"`
		Split   int      `json:"split_dimension"`
		Concat  int      `json:"concat_dimension"`
	}
	Inputs, Outputs []tensor
}

func (c *collectiveCase) apply(ax weft.Axis, in ...*array) []*array {
	x, a := in[0], &c.Attrs
	return []*array{map[string]func() *array{
		"all_reduce":           func() *array { return ax.Sum(x) },
		"all_gather":           func() *array { return ax.AllGather(x, a.Gather) },
		"all_to_all":           func() *array { return ax.AllToAll(x, a.Split, a.Concat) },
		"reduce_scatter":       func() *array { return ax.ReduceScatter(x, a.Scatter) },
		"collective_permute":   func() *array { return ax.Permute(x, a.Pairs...) },
		"collective_broadcast": func() *array { return ax.Broadcast(x, 0) },
	}[c.Op]()}
}

// check runs each of the case's groups by itself. A device that is in none has no result.
func (c *collectiveCase) check(t *testing.T, rt *weft.Runtime, all []*weft.Device) {
	groups := c.Attrs.Groups
	if groups == nil {
		groups = [][]int{[]int{0, 1, 2, 3, 4}[:len(c.Inputs)]}
	}
	for _, members := range groups {
		members = slices.DeleteFunc(slices.Clone(members), func(i int) bool { return i < 0 })
		var devices []*weft.Device
		var inputs []*array
		for _, i := range members {
			devices, inputs = append(devices, all[i]), append(inputs, c.Inputs[i].array(rt))
		}
		g, err := rt.Group(devices...)
		if err != nil {
			t.Fatal(err)
		}
		out, err := weft.PMap(g, c.apply).Call(t.Context(), weft.Stack(0, inputs...))
		if err != nil {
			t.Fatal(err)
		}
		for i, shard := range out[0].Shards() {
			if err := c.Outputs[members[i]].compare(t.Context(), shard, "expect_eq"); err != nil {
				t.Errorf("on %v: %v", devices[i], err)
			}
		}
	}
}

func TestStableHLOCollectives(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "stablehlo", "collectives.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	rt := testrt.Open(t, weft.WithCPUDevices(5))
	cpus := rt.Devices()
	mixed := slices.Clone(cpus)
	for _, i := range []int{1, 2, 4} {
		mixed[i] = testrt.On(t, rt, testdevice.New(testdevice.Config{})).DefaultDevice()
	}
	for line := range bytes.Lines(text) {
		var c collectiveCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			c.check(t, rt, cpus)
			c.check(t, rt, mixed)
		})
	}
}
