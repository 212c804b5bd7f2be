package onnx_test

import (
	"cmp"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

// This file has the form of the small models that tests write out. Those that are drawn at random are in draw_test.go.

// namedLengths gives each named length a value.
type namedLengths map[string]int

// caseInput is one of a model's. Its lengths are numbers or names, with spaces between.
type caseInput struct {
	name, lengths string
	t             weft.DType
	// element gives element i. If it is nil, they are drawn from the normal distribution.
	element func(r *rand.Rand, sizes namedLengths, i int) float64
}

func floatInput(name, lengths string) caseInput {
	return caseInput{name, lengths, weft.Float32, nil}
}

// intInput has integers from low to high-1.
func intInput(name, lengths string, t weft.DType, low, high int) caseInput {
	return caseInput{name, lengths, t, func(r *rand.Rand, _ namedLengths, _ int) float64 { return float64(low + r.IntN(high-low)) }}
}

// countdownInput has a named length plus an offset, and then one less for each further element.
func countdownInput(name, lengths string, t weft.DType, from string, offset int) caseInput {
	return caseInput{name, lengths, t, func(_ *rand.Rand, sizes namedLengths, i int) float64 { return float64(sizes[from] + offset - i) }}
}

func (in caseInput) port() ot.Message {
	var lengths []any
	for _, name := range strings.Fields(in.lengths) {
		if n, err := strconv.Atoi(name); err == nil {
			lengths = append(lengths, n)
		} else {
			lengths = append(lengths, name)
		}
	}
	return ot.Port(in.name, in.t, lengths...)
}

func (in caseInput) draw(rt *weft.Runtime, r *rand.Rand, sizes namedLengths) *weft.Array {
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

type caseInputs = []caseInput

// modelCase is a small model. All its sizes must be served by one trace, unless it is exact.
type modelCase struct {
	name      string
	opset     int // 22 by default
	in        caseInputs
	constants messages
	nodes     messages
	out       string         // y by default
	sizes     []namedLengths // there is one call by default
	exact     bool
	peer      ot.Peer // ONNX Runtime by default
}

func oneNode(op, inputs, outputs string, attrs ...ot.Attrs) messages {
	return messages{ot.Node(op, inputs, outputs, attrs...)}
}

func (c modelCase) model() ot.Model {
	m := ot.Model{Opset: cmp.Or(c.opset, 22), Domains: map[string]int{"com.microsoft": 1}}
	m.Constants, m.Nodes, m.Outputs = c.constants, c.nodes, ot.Untyped(cmp.Or(c.out, "y"))
	for _, in := range c.in {
		m.Inputs = append(m.Inputs, in.port())
	}
	return m
}

func (c modelCase) draw(rt *weft.Runtime) (calls []ot.Arrays) {
	r := rand.New(rand.NewPCG(1, 2))
	if c.sizes == nil {
		c.sizes = []namedLengths{nil}
	}
	for _, sizes := range c.sizes {
		arrays := ot.Arrays{}
		for _, in := range c.in {
			arrays[in.name] = in.draw(rt, r, sizes)
		}
		calls = append(calls, arrays)
	}
	return calls
}

// mustAgree compares each case with its peer, and then damages it.
func mustAgree(t *testing.T, cases ...modelCase) {
	rt := testrt.Open(t, weft.WithMemoryLimit(fuzzMemory))
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			m, path := c.model().Load(t, rt), c.model().Save(t)
			for i, in := range c.draw(rt) {
				want, traces := cmp.Or(c.peer, ot.Runtime).Run(t, rt, path, in), rt.Stats().Traces
				got, err := m.Call(t.Context(), in)
				if err != nil {
					t.Fatalf("call %d: %v", i, err)
				} else if i > 0 && !c.exact && rt.Stats().Traces != traces {
					t.Errorf("the sizes %v needed a trace of their own", c.sizes[i])
				}
				for name := range want {
					if err := ot.Agree(got[name], want[name], 2e-5); err != nil {
						t.Errorf("call %d, output %s: %v", i, name, err)
					}
				}
			}
			mustSurviveDamage(t, rt, path, c.draw(rt)[0])
		})
	}
}

// mustRefuse checks that each case fails, to load or to run, with an error of some kind whose text has the case's name.
func mustRefuse(t *testing.T, kind error, cases ...modelCase) {
	t.Helper()
	rt := testrt.Open(t)
	for _, c := range cases {
		_, err := loadAndCall(t, rt, c.model(), c.draw(rt)[0])
		mustFail(t, err, kind, c.name)
	}
}

func intConstants(names string, values ...int64) (constants messages) {
	for i, name := range strings.Fields(names) {
		constants = append(constants, ot.Scalar(name, values[i]))
	}
	return constants
}

// loadAndCall returns a model's outputs, or the first error on the way to them.
func loadAndCall(t *testing.T, rt *weft.Runtime, file ot.Model, in ot.Arrays) (ot.Arrays, error) {
	m, err := file.Read(t.Context(), rt)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	out, err := m.Call(t.Context(), in)
	for _, x := range out {
		err = cmp.Or(err, x.Wait(t.Context()))
	}
	return out, err
}
