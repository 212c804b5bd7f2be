package onnx_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// This file draws random models for the sweeps against a peer. The cases that are written out are in cases_test.go.

// dice draws numbers and arrays.
type dice struct {
	*rand.Rand
	rt *weft.Runtime
}

func newDice(rt *weft.Runtime, seed, stream int) dice {
	return dice{rand.New(rand.NewPCG(uint64(seed), uint64(stream))), rt}
}

func oneOf[T any](r interface{ IntN(n int) int }, choices ...T) T {
	return choices[r.IntN(len(choices))]
}

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func (d dice) list(n, least, most int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = d.between(least, most)
	}
	return list
}

func (d dice) normal(shape ...int) *weft.Array { return ot.Normal(d.rt, d.Rand, shape...) }

// integers are int64 from low to high-1.
func (d dice) integers(low, high int64, shape ...int) *weft.Array {
	return ot.Integers(d.rt, d.Rand, low, high, shape...)
}

func (d dice) ints(list ...int) *weft.Array {
	wide := make([]int64, len(list))
	for i, n := range list {
		wide[i] = int64(n)
	}
	return weft.FromSlice(d.rt, wide)
}

func (d dice) floats(list ...float32) *weft.Array { return weft.FromSlice(d.rt, list) }

// builder is a model that is being written, with its inputs. Its methods return the names of new values.
type builder struct {
	dice
	ot.Model
	in    ot.Arrays
	names int
}

func newBuilder(rt *weft.Runtime, seed int) *builder {
	return &builder{dice: newDice(rt, 20, seed), Model: ot.Model{Opset: 21, Domains: map[string]int{"com.microsoft": 1}}, in: ot.Arrays{}}
}

func (m *builder) name() string {
	m.names++
	return fmt.Sprint("v", m.names)
}

// input leaves its lengths free, so that all but the first may be padded.
func (m *builder) input(x *weft.Array) string {
	name, lengths := m.name(), make([]any, x.Rank())
	for axis := range lengths {
		lengths[axis] = fmt.Sprint(name, "_", axis)
	}
	if x.Rank() == 1 { // ONNX Runtime takes a list of sizes whose own length is free to be empty
		lengths[0] = x.Size()
	}
	m.Inputs, m.in[name] = append(m.Inputs, ot.Port(name, x.DType(), lengths...)), x
	return name
}

func (m *builder) floatInput(shape ...int) string {
	return m.input(m.normal(shape...))
}

func (m *builder) constant(x *weft.Array) string {
	name := m.name()
	m.Constants = append(m.Constants, ot.Array(name, x))
	return name
}

// perhaps leaves out an optional input half of the time.
func (m *builder) perhaps(name string) string { return oneOf(m, name, "_") }

// node adds one. The prefix ms. is short for com.microsoft.
func (m *builder) node(op string, attrs ot.Attrs, inputs ...string) string {
	name := m.name()
	m.Nodes = append(m.Nodes, ot.Node(strings.Replace(op, "ms.", "com.microsoft.", 1), strings.Join(inputs, " "), name, attrs))
	return name
}

// recipe writes a model, and returns its outputs with spaces between.
type recipe func(m *builder) string

// sweep compares random models with ONNX Runtime, and damages the first.
// Floats must agree within the tolerance. Bytes may differ by one step where a value is nearly a tie,
// since the two round after different float operations.
func sweep(t *testing.T, count int, tolerance float64, cases map[string]recipe) {
	rt := testrt.Open(t, weft.WithMemoryLimit(1<<28))
	for name, write := range cases {
		t.Run(name, func(t *testing.T) {
			for seed := range testenv.Scale(count, 12*count) {
				m := newBuilder(rt, seed)
				m.Outputs = ot.Untyped(write(m))
				path := m.Save(t)
				if seed == 0 {
					mustSurviveDamage(t, rt, path, m.in)
				}
				want := ot.Runtime.Run(t, rt, path, m.in)
				got, err := m.Load(t, rt).Call(t.Context(), m.in)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				for name, x := range want {
					if err := ot.Agree(got[name], x, tolerance); err != nil && !differByTies(got[name], x) {
						t.Errorf("seed %d, output %s: %v", seed, name, err)
					}
				}
			}
		})
	}
}

// differByTies reports whether two arrays of bytes differ by at most 1, in at most 1% of their elements.
func differByTies(got, want *weft.Array) bool {
	if got.DType() != want.DType() || got.DType().Size() != 1 || !slices.Equal(got.Shape(), want.Shape()) {
		return false
	}
	steps, err := weft.ToSlice[int32](got.AsType(weft.Int32).Sub(want).Abs().Reshape(-1))
	differing := slices.DeleteFunc(steps, func(n int32) bool { return n == 0 })
	return err == nil && slices.Max(append(differing, 0)) <= 1 && 100*len(differing) <= want.Size()
}

// nodeCase is a model of one node.
type nodeCase struct {
	op      string
	opset   int
	attrs   ot.Attrs
	in      []*weft.Array // nil for one that is left out
	outputs string        // "y" by default
	peer    ot.Peer       // ONNX Runtime by default
}

func (n nodeCase) String() string {
	text := fmt.Sprintf("%s-%d %v", n.op, n.opset, n.attrs)
	for _, x := range n.in {
		if x != nil && x.Rank() < 2 && x.Size() < 9 {
			text += fmt.Sprint(" ", x)
		} else if x != nil {
			text += fmt.Sprint(" ", x.DType(), x.Shape())
		}
	}
	return text
}

func operands(arrays ...*weft.Array) []*weft.Array { return arrays }

// build has the node's arrays as inputs, up to some number. The others are constants.
func (n nodeCase) build(rt *weft.Runtime, inputs int) *builder {
	m, names := newBuilder(rt, 0), slices.Repeat([]string{"_"}, len(n.in))
	for i, x := range n.in {
		if x != nil && i < inputs {
			names[i] = m.input(x)
		} else if x != nil {
			names[i] = m.constant(x)
		}
	}
	outputs := cmp.Or(n.outputs, "y")
	m.Opset, m.Nodes, m.Outputs = n.opset, oneNode(n.op, strings.Join(names, " "), outputs, n.attrs), ot.Untyped(outputs)
	return m
}

// call runs the node, with constants after its first input.
func (n nodeCase) call(t *testing.T, rt *weft.Runtime) (ot.Arrays, error) {
	m := n.build(rt, 1)
	return loadAndCall(t, rt, m.Model, m.in)
}
