package graph

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// sample has a node of every kind.
func sample() Body {
	g, shape := &Graph{Origin: &Origin{Name: "op"}}, layout.Shape{2, 3}
	sum := kernel.Fold(kernel.Add, dtype.Float32)
	x := g.Input(layout.Dense(dtype.Float32, shape))
	scaled := g.Map(kernel.Mul, x, g.Cast(g.Key()[0], dtype.Float32))
	turned := g.View(scaled, &layout.View{Shape: layout.Shape{3, 2}, From: []layout.Source{{Axis: 1, Step: 1}, {Start: 2, Step: -1}}})
	square := g.MatMul(x, turned)
	totals := g.Reduce(sum, []int{1}, g.Scan(sum, 0, square))[0]
	picking := &layout.View{Shape: layout.Shape{2}, From: []layout.Source{{}}}
	sorted, order := g.Sort(totals, 2, true)
	picked := g.Gather(sorted, picking, []int{0}, g.Iota(dtype.Int64, 2))
	spread := g.Scatter(nil, g.Empty(dtype.Float32, picked.Shape), picked, picking, []int{0}, order)
	pair := layout.Shape{2}
	set := g.Assemble(pair, []*Node{spread, g.Const(dtype.Float(1.5).To(dtype.Float32))},
		[]Part{PartOf(x.Type, pair, layout.Identity(pair)), PartOf(x.Type, pair, layout.Pick(pair, 0, 1))})
	shared := g.Exchange(&Collective{Pattern: AllReduce, Op: kernel.Add}, 2, g.Reshape(set, layout.Shape{2, 1}))
	inner := NewBody([]*layout.Layout{layout.Dense(x.Type, layout.Shape{1})})
	inner.Outputs = []*Node{inner.Map(kernel.Neg, inner.Inputs[0])}
	row := g.View(g.Loop(&Loop{Body: inner, Slices: 1, Steps: 2}, shared)[0], layout.Pick(shared.Shape, 0, 1))
	chosen := g.Branch(g.Const(dtype.Scalar{Type: dtype.Bool}), inner, Body{inner.Graph, inner.Inputs}, row)[0]
	windows := layout.Windows(shape, []int{1}, []layout.Sliding{{Start: -1, Stride: 2, Dilation: 1, Count: 2, Size: 3}})
	return Body{g, []*Node{chosen, g.OverlapAdd(g.Window(x, windows, dtype.Int(7)), windows, shape), g.Pairs(square)}}
}

func (b Body) first(kind Kind) *Node {
	for _, n := range b.Nodes {
		if n.Kind == kind {
			return n
		}
	}
	return nil
}

func TestEveryKindHasItsRules(t *testing.T) {
	for kind := range Kinds {
		if p := primitives[kind]; p.name == "" || p.check == nil || sample().first(kind) == nil {
			t.Errorf("kind %d lacks a name, a check or a sample", kind)
		}
	}
}

func TestString(t *testing.T) {
	const want = `v0 = input 0 : float32(2, 3)
v1 = param 0 key word : uint32()
v2 = param 1 key word : uint32()
v3 = map astype (v1) : float32()  # op
v4 = map multiply (v0, v3) : float32(2, 3)  # op
v5 = view [i1, 2-1*i0] (v4) : float32(3, 2)
v6 = contract batch 0 depth 1 (v0, v5) : float32(2, 2)  # op
v7 = scan sum along [0] (v6) : float32(2, 2)  # op
v8 = reduce sum along [1] (v7)  # op
v9 = result 0 (v8) : float32(2,)
v10 = call sort(keep=2, descending=true) (v9)  # op
v11 = result 0 (v10) : float32(2,)
v12 = result 1 (v10) : int64(2,)
v13 = iota : int64(2,)  # op
v14 = gather [0] indexed along [0] (v11, v13) : float32(2,)  # op
v15 = empty : float32(2,)
v16 = scatter [0] indexed along [0] (v15, v14, v12) : float32(2,)  # op
v17 = const 1.5 : float32()
v18 = assemble at 0 strides [1], at 1 strides [] (v16, v17) : float32(2,)  # op
v19 = reshape (v18) : float32(2, 1)
v20 = exchange all_reduce add (v19) : float32(2, 1)  # op
v21 = map astype (v20) : float32(2, 1)  # op
v22 = iterate 2 steps carrying 0 slicing 1 (v21)  # op
    v0 = input 0 : float32(1,)
    v1 = map negative (v0) : float32(1,)
    return v1
v23 = result 0 (v22) : float32(2, 1)
v24 = view [1, 0] (v23) : float32(1,)
v25 = const false : bool()
v26 = branch of two sides (v25, v24)  # op
    v0 = input 0 : float32(1,)
    v1 = map negative (v0) : float32(1,)
    return v1
  else
    v0 = input 0 : float32(1,)
    v1 = map negative (v0) : float32(1,)
    return v0
v27 = result 0 (v26) : float32(1,)
v28 = window [i0, -1+2*i1+i2] or 7 (v0) : float32(2, 2, 3)
v29 = overlap-add [i0, -1+2*i1+i2] (v28) : float32(2, 3)  # op
v30 = pairs (v6) : complex64(2,)
return v27, v29, v30
`
	if got := sample().String(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestCheckFindsDamage(t *testing.T) {
	if err := sample().Check(meter.New(t.Context())); err != nil {
		t.Fatal(err)
	}
	for name, damage := range map[string]func(n *Node){
		"another shape": func(n *Node) { n.Shape = append(layout.Shape{7}, n.Shape...) },
		"another type":  func(n *Node) { n.Type = dtype.Int16 },
		"no arguments":  func(n *Node) { n.Args = nil },
		"a cycle":       func(n *Node) { n.Args = []*Node{n} },
		"a stranger":    func(n *Node) { n.Args = []*Node{sample().Nodes[0]} },
		"no attributes": func(n *Node) { n.attrs = nil },
		"a number":      func(n *Node) { n.ID++ },
	} {
		for id, intact := range sample().Nodes {
			b := sample()
			damage(b.Nodes[id])
			harmless := name == "no arguments" && intact.Args == nil || name == "no attributes" && intact.attrs == nil ||
				name == "another type" && (intact.IsTuple() || intact.Kind == Param) || name == "another shape" && intact.IsControl()
			if b.Check(meter.New(t.Context())) == nil && !harmless {
				t.Errorf("%v passes with %s", intact, name)
			}
		}
	}
	b := sample()
	b.first(View).View().From[1].Start = 1
	if err := b.Check(meter.New(t.Context())); err == nil || !strings.Contains(err.Error(), "leaves axis 1") {
		t.Errorf("got %v", err)
	}
	b = sample()
	b.first(Iterate).Loop().Outputs[0].Type = dtype.Bool
	if b.Check(meter.New(t.Context())) == nil {
		t.Error("the body of a loop was not checked")
	}
}

func TestEqualNodesAreAddedOnce(t *testing.T) {
	b := sample()
	x := b.Inputs[0]
	neg := b.Map(kernel.Neg, x)
	if b.Trim(); b.Map(kernel.Neg, x) != neg || b.Map(kernel.Abs, x) == neg {
		t.Error("equal nodes differ, or different ones are equal")
	}
}

func TestRewrite(t *testing.T) {
	b := Body{Graph: new(Graph)}
	x := b.Input(layout.Dense(dtype.Float32, layout.Shape{4}))
	b.Map(kernel.Exp, x) // dead
	root := b.Map(kernel.Sqrt, x)
	b.Outputs = []*Node{b.Map(kernel.Neg, root)}
	before := b.String()
	got, err := b.Rewrite(meter.New(t.Context()), Rewrite{Inputs: []*Node{root}, Replace: func(g *Graph, _ *Node, args []*Node) *Node {
		return g.Map(kernel.Abs, args...)
	}})
	if want := "v0 = input 0 : float32(4,)\nv1 = map abs (v0) : float32(4,)\nreturn v1\n"; err != nil || got.String() != want || b.String() != before {
		t.Errorf("got %v\n%v", err, got)
	}

	for range 1000 {
		b.Outputs[0] = b.Map(kernel.Neg, b.Outputs[0])
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := b.Rewrite(meter.New(ctx), Rewrite{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
