package onnx_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx/internal/convert"
)

// This file has the form of the cases for ops on sequences and signals, and those for the transforms.

// signalSizes gives each named length a value.
type signalSizes map[string]int

// signalInput is one of a model's. Its lengths are numbers or names, with spaces between.
type signalInput struct {
	name, lengths string
	t             weft.DType
	// element gives element i. If it is nil, they are drawn from the normal distribution.
	element func(r *rand.Rand, sizes signalSizes, i int) float64
}

func signalFloats(name, lengths string) signalInput {
	return signalInput{name, lengths, weft.Float32, nil}
}

// signalInts has integers from low to high-1.
func signalInts(name, lengths string, t weft.DType, low, high int) signalInput {
	return signalInput{name, lengths, t, func(r *rand.Rand, _ signalSizes, _ int) float64 { return float64(low + r.IntN(high-low)) }}
}

// signalCountdown has a named length plus an offset, and then one less for each further element.
func signalCountdown(name, lengths string, t weft.DType, from string, offset int) signalInput {
	return signalInput{name, lengths, t, func(_ *rand.Rand, sizes signalSizes, i int) float64 { return float64(sizes[from] + offset - i) }}
}

func (in signalInput) port() onnxtest.Message {
	var lengths []any
	for _, name := range strings.Fields(in.lengths) {
		if n, err := strconv.Atoi(name); err == nil {
			lengths = append(lengths, n)
		} else {
			lengths = append(lengths, name)
		}
	}
	return onnxtest.Port(in.name, in.t, lengths...)
}

func (in signalInput) draw(rt *weft.Runtime, r *rand.Rand, sizes signalSizes) *weft.Array {
	shape, size := []int{}, 1
	for _, name := range strings.Fields(in.lengths) {
		n, err := strconv.Atoi(name)
		if err != nil {
			n = sizes[name]
		}
		shape, size = append(shape, n), size*n
	}
	elements := make([]float64, size)
	for i := range elements {
		if elements[i] = r.NormFloat64(); in.element != nil {
			elements[i] = in.element(r, sizes, i)
		}
	}
	return weft.FromSlice(rt, elements).Reshape(shape...).AsType(in.t)
}

type (
	signalInputs = []signalInput
	signalNodes  = []onnxtest.Message
	signalAttrs  = onnxtest.Attrs
)

// signalCase is a small model. All its sizes must be served by one trace, unless it is exact.
type signalCase struct {
	name      string
	opset     int // 22 by default
	in        signalInputs
	constants []onnxtest.Message
	nodes     signalNodes
	out       string        // y by default
	sizes     []signalSizes // there is one call by default
	exact     bool
	peer      onnxtest.Peer // ONNX Runtime by default
}

func signalNode(op, inputs, outputs string, attrs ...signalAttrs) signalNodes {
	return signalNodes{onnxtest.Node(op, inputs, outputs, attrs...)}
}

func (c signalCase) model() onnxtest.Model {
	m := onnxtest.Model{Opset: cmp.Or(c.opset, 22), Domains: map[string]int{"com.microsoft": 1, "ai.onnx.preview.training": 1}}
	m.Constants, m.Nodes, m.Outputs = c.constants, c.nodes, onnxtest.Untyped(cmp.Or(c.out, "y"))
	for _, in := range c.in {
		m.Inputs = append(m.Inputs, in.port())
	}
	return m
}

func (c signalCase) draw(rt *weft.Runtime) (calls []onnxtest.Arrays) {
	r := rand.New(rand.NewPCG(1, 2))
	if c.sizes == nil {
		c.sizes = []signalSizes{nil}
	}
	for _, sizes := range c.sizes {
		arrays := onnxtest.Arrays{}
		for _, in := range c.in {
			arrays[in.name] = in.draw(rt, r, sizes)
		}
		calls = append(calls, arrays)
	}
	return calls
}

func signalCompare(t *testing.T, cases ...signalCase) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(5, 6))
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			m, path := c.model().Load(t, rt), c.model().Save(t)
			for i, in := range c.draw(rt) {
				want, traces := cmp.Or(c.peer, onnxtest.Runtime).Run(t, rt, path, in), rt.Stats().Traces
				got, err := m.Call(t.Context(), in)
				if err != nil {
					t.Fatalf("call %d: %v", i, err)
				} else if i > 0 && !c.exact && rt.Stats().Traces != traces {
					t.Errorf("the sizes %v needed a trace of their own", c.sizes[i])
				}
				for name := range want {
					if err := onnxtest.Agree(got[name], want[name], 2e-5); err != nil {
						t.Errorf("call %d, output %s: %v", i, name, err)
					}
				}
			}
			for range testenv.Scale(2, 60) {
				c.distort(t, rt, r)
			}
		})
	}
}

// distort gives one input another shape or type. The op may fail then, but only by a check of its own.
func (c signalCase) distort(t *testing.T, rt *weft.Runtime, r *rand.Rand) {
	if len(c.in) == 0 {
		return
	}
	c.in = slices.Clone(c.in)
	in := &c.in[r.IntN(len(c.in))]
	lengths, other := strings.Fields(in.lengths), strconv.Itoa(r.IntN(4))
	switch axis := r.IntN(len(lengths)); r.IntN(6) {
	case 0:
		lengths = lengths[:axis]
	case 1:
		lengths = slices.Insert(lengths, axis, other)
	case 2:
		in.t = []weft.DType{weft.Bool, weft.Uint8, weft.Int64, weft.Float16}[r.IntN(4)]
	default:
		lengths[axis] = other
	}
	in.lengths, in.element = strings.Join(lengths, " "), nil
	if err := c.failure(t, rt); errors.Is(err, convert.ErrInternal) {
		t.Errorf("with %s as %v(%s): %v", in.name, in.t, in.lengths, err)
	}
}

// failure returns the error of loading a case and making its first call.
func (c signalCase) failure(t *testing.T, rt *weft.Runtime) error {
	m, err := c.model().Read(t.Context(), rt)
	if err != nil {
		return err
	}
	defer m.Close()
	out, err := m.Call(t.Context(), c.draw(rt)[0])
	for _, x := range out {
		err = cmp.Or(err, x.Wait(t.Context()))
	}
	return err
}

// signalRefuse checks that each case fails, to load or to run, with an error of some kind whose text has the case's name.
func signalRefuse(t *testing.T, kind error, cases ...signalCase) {
	t.Helper()
	rt := testrt.Open(t)
	for _, c := range cases {
		if err := c.failure(t, rt); !errors.Is(err, kind) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("got %v, want %q that says %q", err, kind, c.name)
		}
	}
}

func signalScalars(names string, values ...int64) (constants []onnxtest.Message) {
	for i, name := range strings.Fields(names) {
		constants = append(constants, onnxtest.Scalar(name, values[i]))
	}
	return constants
}

func TestSpectra(t *testing.T) {
	realSignal, complexSignal := signalInputs{signalFloats("x", "2 21 1")}, signalInputs{signalFloats("x", "2 6 5 2")}
	numbers := append(signalScalars("n step last rate", 8, 3, -2, 16000), onnxtest.Scalar("low", float32(125)), onnxtest.Scalar("high", float32(7600)))
	signalCompare(t,
		signalCase{name: "default axis of opset 17", opset: 17, in: complexSignal, nodes: signalNode("DFT", "x", "y")},
		signalCase{name: "inverse, lengthened", in: complexSignal, constants: numbers, nodes: signalNode("DFT", "x n last", "y", signalAttrs{"inverse": 1})},
		signalCase{name: "one-sided, shortened", in: realSignal, constants: numbers, nodes: signalNode("DFT", "x n", "y", signalAttrs{"onesided": 1})},
		signalCase{
			name: "rows", in: signalInputs{signalFloats("x", "1 n 8 1")}, nodes: signalNode("DFT", "x", "y"),
			sizes: []signalSizes{{"n": 3}, {"n": 5}},
		},
		signalCase{name: "window", in: realSignal, constants: numbers, out: "y w", nodes: signalNodes{
			onnxtest.Node("HammingWindow", "n", "w", signalAttrs{"periodic": 0}), onnxtest.Node("STFT", "x step w", "y"),
		}},
		signalCase{name: "two-sided frames", in: realSignal, constants: numbers, nodes: signalNode("STFT", "x step _ n", "y", signalAttrs{"onesided": 0})},
		signalCase{name: "PyTorch's frames", in: signalInputs{signalFloats("x", "2 21")}, constants: numbers, nodes: signalNode("STFT", "x step _ n", "y")},
		signalCase{name: "mels", constants: append(signalScalars("bands size", 64, 400), numbers...), nodes: signalNode("MelWeightMatrix", "bands size rate low high", "y")},
	)
	signalRefuse(t, weft.ErrShape,
		signalCase{name: "one-sided", in: complexSignal, nodes: signalNode("DFT", "x", "y", signalAttrs{"onesided": 1})},
		signalCase{name: "length 1 or 2", in: signalInputs{signalFloats("x", "2 4 3")}, nodes: signalNode("DFT", "x", "y")},
	)
	signalRefuse(t, weft.ErrArgument,
		signalCase{name: "frame_step must be positive", in: realSignal, constants: numbers, nodes: signalNode("STFT", "x last _ n", "y")},
		signalCase{name: "in order", constants: numbers, nodes: signalNode("MelWeightMatrix", "n n rate high low", "y")},
	)
	signalRefuse(t, weft.ErrUnsupported, signalCase{name: "limit", constants: signalScalars("n", 1<<40), nodes: signalNode("HannWindow", "n", "y")})
}
