package onnx_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// recurrentCase draws a layer. Its input has the batch first, so that the steps are padded.
func recurrentCase(r *rand.Rand, kind int) modelCase {
	op, gates, functions := []string{"RNN", "GRU", "LSTM"}[kind], []int{1, 3, 4}[kind], kind+1
	hidden, directions := 1+r.IntN(6), 1+r.IntN(2)
	attrs := ot.Attrs{"hidden_size": hidden, "direction": []string{"forward", "reverse"}[r.IntN(2)]}
	if directions == 2 {
		attrs["direction"] = "bidirectional"
	}
	if r.IntN(3) == 0 {
		attrs["clip"] = 0.7
	}
	if r.IntN(2) == 0 {
		// ONNX Runtime's RNN wants an alpha and a beta for every activation, so it gets those that take both.
		choices := []string{"HardSigmoid", "ScaledTanh", "Softsign", "Sigmoid", "LeakyRelu", "Tanh"}[:[]int{2, 6, 6}[kind]]
		var names []string
		var alphas, betas []float64
		for range functions * directions {
			names, alphas, betas = append(names, choices[r.IntN(len(choices))]), append(alphas, r.Float64()), append(betas, r.Float64())
		}
		attrs["activations"], attrs["activation_alpha"], attrs["activation_beta"] = names, alphas, betas
	}
	if op != "RNN" {
		attrs[map[string]string{"GRU": "linear_before_reset", "LSTM": "input_forget"}[op]] = r.IntN(2)
	}
	rows, state := fmt.Sprint(directions, gates*hidden), fmt.Sprint(directions, 3, hidden)
	c := modelCase{
		opset: []int{7, 14, 22}[r.IntN(3)], out: []string{"y h", "y h", "y h c"}[kind], sizes: []namedLengths{{"n": 3}, {"n": 4}},
		in: caseInputs{floatInput("x", "3 n 5"), floatInput("w", rows+" 5"), floatInput("r", fmt.Sprint(rows, " ", hidden))},
	}
	optional := caseInputs{
		floatInput("b", fmt.Sprint(directions, 2*gates*hidden)), countdownInput("lengths", "3", weft.Int32, "n", -r.IntN(2)),
		floatInput("h0", state), floatInput("c0", state), floatInput("p", fmt.Sprint(directions, 3*hidden)),
	}
	if r.IntN(4) == 0 { // a single step has no loop
		c.sizes = []namedLengths{{"n": 1}}
		optional[1] = intInput("lengths", "3", weft.Int32, 0, 2)
	}
	names := "steps w r"
	for _, in := range optional[:[]int{3, 3, 5}[kind]] {
		if r.IntN(3) == 0 {
			names += " _"
		} else {
			names, c.in = names+" "+in.name, append(c.in, in)
		}
	}
	c.name = fmt.Sprint(op, " ", names, " ", attrs)
	c.nodes = messages{ot.Node("Transpose", "x", "steps", ot.Attrs{"perm": []int{1, 0, 2}}), ot.Node(op, names, c.out, attrs)}
	return c
}

func TestRecurrentLayers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var cases []modelCase
	for i := range testenv.Scale(12, 60) {
		cases = append(cases, recurrentCase(r, i%3))
	}
	mustAgree(t, cases...)
}

// The gradient for the input is checked against a central difference along a random direction.
func TestRecurrentLayersHaveGradients(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(7, 8))
	c := modelCase{
		in:    caseInputs{{name: "x", lengths: "4 2 3", t: weft.Float64}, {name: "w", lengths: "2 8 3", t: weft.Float64}, {name: "r", lengths: "2 8 2", t: weft.Float64}},
		nodes: oneNode("LSTM", "x w r", "y", ot.Attrs{"direction": "bidirectional"}),
	}
	m, in, direction := c.model().Load(t, rt), c.draw(rt)[0], c.in[0].draw(rt, r, nil)
	loss := func(x ...*weft.Array) []*weft.Array { return []*weft.Array{m.Apply(x[0], in["w"], in["r"])[0].Sum()} }
	const step = 1e-6
	want := loss(in["x"].Add(direction.Mul(step)))[0].Sub(loss(in["x"].Sub(direction.Mul(step)))[0]).Div(2 * step)
	if err := ot.Agree(weft.Grad(loss, weft.GradConfig{})(in["x"])[0].Mul(direction).Sum(), want, 1e-6); err != nil {
		t.Error(err)
	}
}

func TestRecurrentLayersRefuse(t *testing.T) {
	layer := func(text, inputs string, attrs ot.Attrs, more ...caseInput) modelCase {
		in := append(caseInputs{floatInput("x", "4 2 5"), floatInput("w", "1 9 5"), floatInput("r", "1 9 3")}, more...)
		return modelCase{name: text, in: in, nodes: oneNode("GRU", inputs, "y", attrs)}
	}
	mustRefuse(t, weft.ErrShape,
		layer("R must have shape (2, 9, 3)", "x w r", ot.Attrs{"direction": "bidirectional"}),
		layer("R must have shape (1, 12, 4)", "x w r", ot.Attrs{"hidden_size": 4}),
		layer("B must have shape (1, 18)", "x w r w", nil),
		layer("first state must have shape (1, 2, 3)", "x w r _ _ r", nil),
	)
	mustRefuse(t, weft.ErrIndex,
		layer("", "x w r _ n", nil, intInput("n", "2", weft.Int32, 5, 6)),
		layer("", "x w r _ n", nil, intInput("n", "2", weft.Int32, -1, 0)),
	)
	mustRefuse(t, weft.ErrUnsupported, layer(`"Cube"`, "x w r", ot.Attrs{"activations": []string{"Tanh", "Cube"}}))
	mustRefuse(t, weft.ErrArgument, layer("1 activations", "x w r", ot.Attrs{"activations": []string{"Tanh"}}))
}

func TestStatefulLayers(t *testing.T) {
	sizes := []namedLengths{{"n": 2}, {"n": 3}}
	mustAgree(t,
		modelCase{
			name: "convolution", opset: 27, peer: ot.Evaluator, sizes: sizes, out: "y next",
			in:    caseInputs{floatInput("x", "2 3 n"), floatInput("w", "3 1 4"), floatInput("b", "3"), floatInput("past", "2 3 3")},
			nodes: oneNode("CausalConvWithState", "x w b past", "y next", ot.Attrs{"activation": "silu"}),
		},
		modelCase{
			name: "gated delta", opset: 27, peer: ot.Evaluator, sizes: sizes, out: "y next",
			in: caseInputs{
				floatInput("q", "2 n 12"), floatInput("k", "2 n 6"), floatInput("v", "2 n 10"),
				floatInput("past", "2 2 3 5"), floatInput("decay", "2 n 6"), floatInput("beta", "2 n 1"),
			},
			nodes: oneNode("LinearAttention", "q k v past decay beta", "y next", ot.Attrs{"q_num_heads": 4, "kv_num_heads": 2}),
		},
	)
}
