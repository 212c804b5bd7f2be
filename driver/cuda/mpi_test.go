package cuda

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/mpi"
)

// TestRanksOnOneHost runs jobs of two real ranks, each with settings of its own for the double.
func TestRanksOnOneHost(t *testing.T) {
	if testenv.IsChild(t) {
		reportAsRank(t)
		return
	}
	double, launcher := openDouble(t), mpitest.OpenMPI.Find(t)
	const otherPair = " WEFT_DOUBLE_UUID0=00000000-0000-0000-0000-000000000002 WEFT_DOUBLE_UUID1=00000000-0000-0000-0000-000000000003"
	for name, ranks := range map[string][2]struct{ env, want string }{
		"both see both": {
			{"", "default cuda:0, group [cuda:0], contexts on [0]"},
			{"", "default cuda:1, group [cuda:1], contexts on [1]"},
		},
		"a pair for each task, under the same names": {
			{"CUDA_VISIBLE_DEVICES=0,1", "default cuda:0, group [cuda:0 cuda:1], contexts on [0 1]"},
			{"CUDA_VISIBLE_DEVICES=0,1" + otherPair, "default cuda:1, group [cuda:0 cuda:1], contexts on [0 1]"},
		},
		"one pair, under different names": {
			{"CUDA_VISIBLE_DEVICES=0,1", "default cuda:0, group [cuda:0], contexts on [0]"},
			{"CUDA_VISIBLE_DEVICES=GPU-" + double.UUID(1) + ",GPU-" + double.UUID(0), "default cuda:0, group [cuda:0], contexts on [1]"},
		},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		program := func(rank int) []string {
			return append(strings.Fields(ranks[rank].env), "WEFT_TEST_CHILD="+t.Name(), os.Args[0], "-test.run=^"+t.Name()+"$")
		}
		out, err := launcher.Command(ctx, 1, "env", slices.Concat(program(0), []string{":", "-n", "1", "env"}, program(1))...).CombinedOutput()
		cancel()
		for i, rank := range ranks {
			if want := fmt.Sprintf("rank %d: %s\n", i, rank.want); err != nil || !strings.Contains(string(out), want) {
				t.Errorf("%s: want %s%v\n%s", name, want, err, out)
			}
		}
	}
}

// reportAsRank sums over the default group, and prints which GPUs the rank has used.
func reportAsRank(t *testing.T) {
	double, world := openDouble(t), must(mpi.Init(t.Context(), mpi.Config{}))
	rt := testrt.Open(t, weft.WithDefaultDevice("auto"))
	g := must(world.Group(t.Context(), rt))
	sum := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) []*weft.Array { return []*weft.Array{ax.Sum(in[0])} }, weft.OutAxes(weft.NoAxis))
	ones := weft.FromSlice(rt, slices.Repeat([]int32{1}, len(g.Devices())))
	if got := must(weft.Item[int32](must(sum.Call(t.Context(), ones))[0])); int(got) != g.Size() {
		t.Errorf("%d ones add up to %d", g.Size(), got)
	}
	used := slices.DeleteFunc([]int{0, 1}, func(ordinal int) bool { return double.Contexts(ordinal) == 0 })
	fmt.Printf("rank %d: default %v, group %v, contexts on %v\n", world.Rank(), rt.DefaultDevice(), g.Devices(), used)
	succeeds(t, world.Close())
}
