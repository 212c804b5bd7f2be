package proptest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
)

// constants returns the nodes that the compiled function computes from closed-over arrays alone.
func (p program) constants() (constants []*node) {
	varies := make(map[*node]bool)
	for _, n := range p.live() {
		switch p.roles[n.id] {
		case argument:
			varies[n] = true
		case traced:
			if varies[n] = slices.ContainsFunc(n.args, func(arg *node) bool { return varies[arg] }); !varies[n] {
				constants = append(constants, n)
			}
		}
	}
	return constants
}

// checkOtherShapes makes two traces of one function, which may share their work on
// constants. The function has one more argument, whose length tells it what to compute:
// one of the program's outputs, and a few of its constants. It also reads a constant as
// it is traced, and stretches that constant to the argument's length.
//
// The traces differ in their work, so a constant that is taken for another gives a wrong value.
func (p program) checkOtherShapes(rt *weft.Runtime) error {
	constants, choose := p.constants(), rand.New(rand.NewPCG(p.seed, 0))
	if constants == nil || choose.IntN(2) == 0 {
		return nil
	}
	anyOf := func(nodes []*node) *node { return nodes[choose.IntN(len(nodes))] }
	variants := make([]program, 2)
	for i := range variants {
		variants[i] = program{roles: p.roles, outputs: []*node{anyOf(constants), anyOf(constants), anyOf(p.outputs)}}
	}
	reads := choose.IntN(len(variants) + 1) // the variant that reads its constant, if any

	params, args := p.arguments()
	var read tensor
	var readErr error
	compiled := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array {
		i := in[0].Shape()[0] - 2
		out := variants[i].trace(params, in[1:])
		if i == reads {
			read, readErr = download(out[0])
		}
		column := in[0].Reshape(append([]int{-1}, slices.Repeat([]int{1}, len(out[0].Shape()))...)...)
		return append(out, weft.Where(column, out[0], false))
	})

	// The second round shows that the later trace has left the earlier one alone.
	var runs [2][2][]*weft.Array
	for round := range runs {
		for i := range variants {
			trues := rt.Ones(weft.Bool, i+2)
			defer trues.Free()
			out, err := compiled.Call(context.Background(), append([]*weft.Array{trues}, args...)...)
			if err != nil {
				return fmt.Errorf("call for %v fails: %w", variants[i].outputs, err)
			}
			defer freeAll(out)
			runs[round][i] = out
		}
	}
	for i, q := range variants {
		out := runs[0][i]
		if err := q.checkResults(out, runs[1][i]); err != nil {
			return fmt.Errorf("%w, in trace %d, which returns %v", err, i+1, q.outputs)
		}
		constant, err := download(out[0])
		if err == nil {
			_, err = exactly(tabulate(constant.typ, append([]int{i + 2}, constant.shape...), constant.at)).check(out[len(out)-1])
		}
		if err != nil {
			return fmt.Errorf("%v, stretched in trace %d, %w", q.outputs[0], i+1, err)
		}
		if _, loose := q.results(); i == reads && readErr == nil && !loose[q.outputs[0]] {
			readErr = exactly(constant).compare(read)
		}
	}
	if readErr != nil {
		return fmt.Errorf("%v, read while tracing, %w", variants[reads].outputs[0], readErr)
	}
	return nil
}
