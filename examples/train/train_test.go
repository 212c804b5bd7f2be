package main

import (
	"errors"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/random"
	"github.com/weft/weft/tree"
)

const digits = "../digits.csv.gz"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T) *weft.Runtime {
	rt := must(weft.Open(weft.WithCPUDevices(7), weft.WithDefaultDevice("cpu")))
	t.Cleanup(func() { rt.Close() })
	return rt
}

func groupOf(rt *weft.Runtime, devices int) *weft.Group {
	return must(rt.Group(rt.Devices()[:devices]...))
}

// train returns the accuracy of a run, and the parameters that it saved.
func train(t *testing.T, rt *weft.Runtime, dtype weft.DType, devices, steps int) (float64, map[string]*weft.Array) {
	c := config{data: digits, out: filepath.Join(t.TempDir(), "digits.safetensors"), steps: steps, every: steps, dtype: dtype}
	accuracy := must(run(t.Context(), rt, groupOf(rt, devices), c))
	return accuracy, must(arrayio.LoadAll(t.Context(), rt, c.out))
}

func TestSavedNetworkKnowsTheHeldOutDigits(t *testing.T) {
	rt := open(t)
	accuracy, saved := train(t, rt, weft.Float32, 2, defaultSteps)

	rows := must(arrayio.Load(t.Context(), rt, digits)).Slice(weft.From(4).Step(5))
	images, labels := columns(rows)
	active := images.MatMul(saved["w1"]).Add(saved["b1"]).Maximum(0)
	guesses := active.MatMul(saved["w2"]).Add(saved["b2"]).ArgMax(1)
	right := must(weft.Item[int64](guesses.Equal(labels).Sum()))
	if share := float64(right) / float64(rows.Dim(0)); share < 0.95 || share != accuracy {
		t.Errorf("the saved network scores %v, and the run reports %v; want the same, and at least 0.95", share, accuracy)
	}
}

func TestHeldOutRowsAreNotTrainedOn(t *testing.T) {
	training, test := divide(open(t).Arange(weft.Float32, 12).ExpandDims(1).BroadcastTo(12, pixels+1))
	if training.Dim(0) != 8 || test.Dim(0) != 2 || must(weft.Item[bool](training.IsIn(test).Any())) {
		t.Errorf("it trains on\n%v\nand tests on\n%v", training, test)
	}
}

func TestTwoDevicesAgreeWithOne(t *testing.T) {
	rt := open(t)
	// Over a long run in float32, rounding now and then puts a unit on the other
	// side of ReLU's kink, and the runs drift apart. In float64 they must not.
	for _, test := range []struct {
		dtype weft.DType
		steps int
		limit float64
	}{{weft.Float32, 2, 1e-6}, {weft.Float64, testenv.Scale(100, defaultSteps), 1e-12}} {
		_, want := train(t, rt, test.dtype, 1, test.steps)
		_, got := train(t, rt, test.dtype, 2, test.steps)
		for _, name := range []string{"w1", "b1", "w2", "b2"} {
			distance := got[name].Sub(want[name]).Abs().Max().Div(want[name].Abs().Max())
			if !must(weft.Item[bool](distance.LessEqual(test.limit))) {
				t.Errorf("%+v: %s differs by %v of its greatest element", test, name, distance)
			}
		}
	}
}

func TestDonationsAreTaken(t *testing.T) {
	// A view keeps its storage from being reused, which shows that a miss would be counted.
	for viewed, want := range map[bool]string{false: "0", true: "2"} {
		rt := open(t)
		group, key := groupOf(rt, 2), random.Key(rt, 0)
		params := tree.Map(func(p ...*weft.Array) *weft.Array { return group.Replicate(p[0].Donate()) }, initial(key, weft.Float32))
		var views []*weft.Array
		if viewed {
			views = params.Params.W1.Shards()
		}
		profiler := must(rt.Profile(t.TempDir()))
		advance, next := trainer(group, params, rt.Ones(weft.Float32, 10, pixels+1), key), params
		for range 20 {
			next = tree.Unflatten(next, must(advance.Call(t.Context(), tree.Flatten(tree.Donate(next))...)))
		}
		runtime.KeepAlive(views)

		if missed := regexp.MustCompile(`missed donations +(\d+)`).FindStringSubmatch(profiler.Summary()); missed[1] != want {
			t.Errorf("%s donations were missed, not %s", missed[1], want)
		}
		for i, p := range tree.Flatten(params) {
			if !errors.Is(p.Err(), weft.ErrFreed) {
				t.Errorf("parameter %d was not donated", i)
			}
		}
	}
}

func TestBatchMustDivideAmongTheDevices(t *testing.T) {
	rt := open(t)
	if _, err := run(t.Context(), rt, groupOf(rt, 7), config{}); err == nil || !strings.Contains(err.Error(), "among 7 devices") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherFileIsNotResumedOrReplaced(t *testing.T) {
	rt := open(t)
	c := config{data: digits, out: filepath.Join(t.TempDir(), "other.safetensors"), steps: 1, every: 1, dtype: weft.Float32}
	if err := arrayio.SaveAll(t.Context(), c.out, map[string]*weft.Array{"w1": rt.Ones(weft.Float32, 3)}); err != nil {
		t.Fatal(err)
	}
	if _, err := run(t.Context(), rt, groupOf(rt, 1), c); err == nil || !strings.Contains(err.Error(), "is not a checkpoint") {
		t.Errorf("got %v", err)
	}
}
