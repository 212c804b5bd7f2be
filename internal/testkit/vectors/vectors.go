// Package vectors runs StableHLO's single-op test cases through weft's Go API, on whichever
// device a runtime uses. It reads the cases from the outside test data, and checks each
// result by the case's own tolerance.
//
// It may import the root package and what is below it, and testenv.
package vectors

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
)

// testCase is a line of stablehlo/cases.jsonl.
type testCase struct {
	Name, Op, Check string
	Attrs           struct {
		Dim       int
		Dims      []int
		Reverse   bool
		Direction string
		Ranges    [][3]int // start, limit and stride
	}
	Inputs, Outputs []tensor
}

// Run runs every case on rt's default device, each as one compiled function. It
// skips those whose op weft lacks, or whose types the device lacks, in a subtest for the op.
func Run(t *testing.T, rt *weft.Runtime) {
	t.Helper()
	Sample(t, rt, 1)
}

// Sample is [Run] for a device whose kernels are slow to build. Of each op's
// cases it runs one in every stride, and at least one. It starts each op at
// another case, so that all types come up.
func Sample(t *testing.T, rt *weft.Runtime, stride int) {
	t.Helper()
	byOp, ran := load(t), 0
	for i, op := range slices.Sorted(maps.Keys(byOp)) {
		var cases []testCase
		var left []string
		for _, c := range byOp[op] {
			if operations[op] != nil && c.suits(rt.DefaultDevice()) {
				cases = append(cases, c)
			} else {
				left = append(left, c.Name)
			}
		}
		if left != nil {
			t.Run(op, func(t *testing.T) { t.Skip("weft lacks the op, or the device a type:", strings.Join(left, " ")) })
		}
		for j := i % max(min(stride, len(cases)), 1); j < len(cases); j += max(stride, 1) {
			if err := cases[j].run(t.Context(), rt); err != nil {
				t.Errorf("%s: %v", cases[j].Name, err)
			}
			ran++
		}
	}
	if t.Logf("ran %d cases", ran); ran == 0 {
		t.Error("no case suits the device")
	}
}

func load(t *testing.T) map[string][]testCase {
	t.Helper()
	data, err := os.ReadFile(testenv.Data(t, "stablehlo", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	byOp := make(map[string][]testCase)
	for line := range bytes.Lines(data) {
		var c testCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if result := exact[c.Name]; result != nil {
			wrong := c.correct(result)
			if t.Logf("%s is held to the true results, as %d of those recorded are off", c.Name, wrong); wrong == 0 {
				t.Errorf("%s needs no correction", c.Name)
			}
		}
		byOp[c.Op] = append(byOp[c.Op], c)
	}
	return byOp
}

func (c testCase) suits(d *weft.Device) bool {
	return !slices.ContainsFunc(slices.Concat(c.Inputs, c.Outputs), func(x tensor) bool { return !d.Supports(x.dtype) })
}

func (c testCase) run(ctx context.Context, rt *weft.Runtime) error {
	args := make([]*array, len(c.Inputs))
	for i, x := range c.Inputs {
		args[i] = x.array(rt)
		defer args[i].Free()
	}
	results, err := weft.Compile(rt, func(in ...*array) []*array { return []*array{operations[c.Op](c, in)} }).Call(ctx, args...)
	if err != nil {
		return err
	}
	defer results[0].Free()
	return c.Outputs[0].compare(ctx, results[0], c.Check)
}
