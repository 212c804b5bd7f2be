// Package gputest checks the templates of package crender on a device. It runs small
// programs there and on the CPU, and hand-written kernels there and in the reference
// evaluator. Only the tests of the GPU drivers import it.
package gputest

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/lang"
)

// Case is a program whose inputs x and y have the given shapes. Schedule is some text
// that its plan should contain on a GPU.
type Case struct {
	Name, Program, Schedule string
	Shapes                  [][]int
}

// Templates has a case for each template and each of its variants, at sizes that leave ragged edges.
var Templates = []Case{
	{"vectors", "x * y + 1", "4 points each", [][]int{{7, 164}, {164}}},
	{"narrow types", "float16(x) * 0.3 + int8(y) // 3, x > y", "4 points each", [][]int{{300}, {300}}},
	{"strides and a branch", "sin(x[::-2] * 1e7) + y", "1 points each", [][]int{{601}, {1}}},
	{"gather", "x[int32(y)]", "4 points each", [][]int{{9, 12}, {50}}},
	{"pieces", "concat((x, x + 1), axis=1)", "1 points each", [][]int{{9, 13}}},
	{"transpose", "x.mT + y", "transposing", [][]int{{2, 37, 45}, {45, 37}}},
	{"short rows", "sum(x, axis=1)", "1 to a row", [][]int{{300, 5}}},
	{"rows", "argmax(x, axis=1)", "16 to a row", [][]int{{19, 101}}},
	{"two stages", "sum(x * x)", "4 points each, each row split", [][]int{{33_000}}},
	{"columns", "min(x, axis=0)", "across rows, each row split", [][]int{{290, 35}}},
	{"softmax", "softmax(x, axis=1)", "64 to a row, 4 points each", [][]int{{5, 300}}},
	{"layer norm", "(x - mean(x, axis=1, keepdims=True)) / std(x, axis=1, keepdims=True)", "16 to a row", [][]int{{19, 50}}},
	{"product", "maximum(x @ y, 0)", "tiles of 64×64×16 in blocks of 4×4", [][]int{{2, 67, 19}, {19, 50}}},
	{"distances", "sum((x[:, None] - y[None]) ** 2, axis=2)", "tiles of 32×32×16", [][]int{{35, 18}, {9, 18}}},
	{"two depths", "sum(x[:, None] * permute_dims(y, (1, 2, 0))[None], axis=(2, 3))", "tiles of 32×32×16", [][]int{{35, 5, 7}, {7, 9, 5}}},
	{"prologues", "sum((x * 2 + 1)[:, :, None] * (float32(int8(y)) * 0.5)[None], axis=1)", "tiles of 32×32×16", [][]int{{35, 18}, {18, 9}}},
	{"scan", "cumsum(x, axis=1)", "16 to a row", [][]int{{19, 50}}},
	{"scan of columns", "cumsum(x, axis=0)", "1 to a row", [][]int{{20, 70}}},
	{"scatter", "x.at[int32(y)].add(y[:, None])", "1 to a row", [][]int{{9, 12}, {50}}},
	{"histogram", "x.at[int32(y)].add(y)", "64 to a row", [][]int{{9}, {300}}},
}

// Inputs returns small whole numbers, so that most results are exact in any order.
func (c Case) Inputs(rt *weft.Runtime) lang.Inputs {
	r, inputs := rand.New(rand.NewPCG(1, 2)), make(lang.Inputs)
	for i, shape := range c.Shapes {
		data := make([]float32, rt.Zeros(weft.Bool).BroadcastTo(shape...).Size())
		for j := range data {
			data[j] = float32(r.IntN(9) - 4)
		}
		inputs["xy"[i:i+1]] = weft.FromSlice(rt, data, shape...)
	}
	return inputs
}

// Evaluate returns the program's results, one after the other, and its plan.
func (c Case) Evaluate(t *testing.T, rt *weft.Runtime) (values []float32, plan string) {
	t.Helper()
	script, err := lang.Parse("template", c.Program)
	if err != nil {
		t.Fatal(err)
	}
	compiled, inputs := script.Compile(rt), c.Inputs(rt)
	results, err := compiled.Call(t.Context(), inputs)
	if err == nil {
		plan, err = compiled.Explain(t.Context(), inputs)
	}
	for i := 0; i < len(results) && err == nil; i++ {
		var data []float32
		data, err = weft.ToSlice[float32](results[i].Array.To(rt.Devices()[0]).AsType(weft.Float32))
		values = append(values, data...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return values, plan
}

// Compare checks the results on rt's device, and returns the plan there.
func (c Case) Compare(t *testing.T, rt *weft.Runtime) (plan string) {
	t.Helper()
	want, _ := c.Evaluate(t, rt.On(rt.Devices()[0]))
	got, plan := c.Evaluate(t, rt)
	near := func(x, y float32) bool {
		return x == y || y != float32(int(y)) && math.Abs(float64(x-y)) < 1e-5*math.Abs(float64(y))+1e-6
	}
	if len(want) == 0 || !slices.EqualFunc(got, want, near) {
		t.Errorf("the results differ from the CPU's, with\n%s", plan)
	}
	return plan
}

// Run checks every template on its usual schedule.
func Run(t *testing.T, rt *weft.Runtime) {
	for _, c := range Templates {
		t.Run(c.Name, func(t *testing.T) {
			switch plan := c.Compare(t, rt); {
			case strings.Contains(plan, c.Schedule):
			case strings.Contains(plan, "groups of") && !strings.Contains(plan, "groups of 256 threads"):
				testenv.Skip(t, "the schedule is checked only for groups of 256 threads:\n%s", plan)
			default:
				t.Errorf("the schedule lacks %q:\n%s", c.Schedule, plan)
			}
		})
	}
}

// Wander chooses schedules a few random steps from the usual ones. The steps depend only on
// the seed and the kernel, so that a failure repeats when its test is run alone.
func Wander(seed uint64) func(*crender.Kernel) crender.Schedule {
	return func(k *crender.Kernel) crender.Schedule {
		r := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(k.Key())))))
		s := k.Choose()
		for range 1 + r.IntN(5) {
			near := k.Near(s)
			s = near[r.IntN(len(near))]
		}
		return s
	}
}
