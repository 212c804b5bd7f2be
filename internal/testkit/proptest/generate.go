package proptest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// step is one call of the API, with its meaning.
type step struct {
	text   string // a format with a verb for each operand
	run    func(in []weft.Operand) *weft.Array
	want   func(in []tensor) expectation
	view   bool // the result shares its operand's storage
	merges bool // the order of its terms is free
}

func unary(f func(*weft.Array) *weft.Array) func([]weft.Operand) *weft.Array {
	return func(in []weft.Operand) *weft.Array { return f(in[0].(*weft.Array)) }
}

// node is a step with its operands and its eager result, or else a Go number.
type node struct {
	step
	tensor
	id    int
	args  []*node
	value weft.Operand

	orderMatters bool // another order of its terms could give other bits
}

func weak(v any) tensor {
	s, _ := dtype.Weak(v)
	return tensor{typ: s.Type, data: []scalar{s}, weak: true}
}

func number(v any) *node { return &node{tensor: weak(v), value: v} }

func (n *node) array() *weft.Array { return n.value.(*weft.Array) }

// generator builds one program, and checks its eager results as it goes.
type generator struct {
	*rand.Rand
	rt       *weft.Runtime
	types    []weft.DType
	mainType weft.DType
	limit    int  // on the size of an array
	moves    int  // how many to make
	exact    bool // values start as small whole numbers, and most ops keep them whole
	noSort   bool

	controls   int // how many more loops and branches it may have
	depth      int // how many bodies are being built
	innerNodes int // how many nodes its bodies have

	nodes  []*node
	wanted []*node // those that must be outputs
}

// smallSize is the limit on most programs' arrays.
const smallSize = 600

func newGenerator(rt *weft.Runtime, seed, maxSize int) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), rt: rt, limit: smallSize}
	g.types = slices.DeleteFunc(slices.Clone(ladder), func(t weft.DType) bool { return !rt.DefaultDevice().Supports(t) })
	g.mainType, g.exact, g.moves = either(g.chance(2), weft.Float32, pick(g, g.types)), g.chance(2), 1+g.IntN(14)
	switch class := g.IntN(1000); {
	case class < 8:
		g.limit, g.moves = maxSize, 1+g.IntN(5)
	case class < 80:
		g.limit, g.moves = maxSize/25, 1+g.IntN(8)
	case class < 90: // more than one kernel can hold
		g.limit, g.moves = 40, 100+g.IntN(500)
	}
	g.limit = max(min(g.limit, maxSize), 8)
	return g
}

// moves lists the ways to extend a program, each with its relative frequency.
var moves = []struct {
	weight int
	make   func(*generator)
}{
	{20, func(g *generator) { g.elementwise(g.anyElementwise(), g.recent()) }},
	{3, func(g *generator) { g.apply(conversion(g.dtype()).step(), g.recent()) }},
	{9, func(g *generator) { g.view(g.recent()) }},
	{6, func(g *generator) { x := g.recent(); g.reduce(x, g.reduceConfig(x)) }},
	{4, (*generator).formula},
	{3, (*generator).normalize},
	{1, (*generator).pairwise},
	{3, (*generator).matmul},
	{2, (*generator).contract},
	{3, (*generator).gather},
	{2, (*generator).join},
	{2, (*generator).extend},
	{3, (*generator).scan},
	{2, (*generator).sort},
	{3, func(g *generator) { g.update(g.recent()) }},
	{3, (*generator).updateChain},
	{2, (*generator).sumOfPadded},
	{3, (*generator).slide},
	{2, (*generator).selection},
}

func (g *generator) move() {
	if g.controls > 0 && g.depth < maxDepth && g.chance(4) {
		g.control()
		return
	}
	total := 0
	for _, m := range moves {
		total += m.weight
	}
	n := g.IntN(total)
	for _, m := range moves {
		if n -= m.weight; n < 0 {
			m.make(g)
			return
		}
	}
}

// apply runs a step eagerly and checks it. If weft rightly refuses the step, its first
// array stands in for its result.
func (g *generator) apply(s step, args ...*node) *node {
	n := &node{step: s, id: len(g.nodes), args: args}
	want, got, err := n.perform(func(arg *node) *node { return arg })
	n.tensor, n.value, n.orderMatters = got.tensor, got.value, s.merges && !want.isExact()
	stopIfWrong(n, err)
	if want.refusal != nil {
		return args[slices.IndexFunc(args, func(arg *node) bool { return !arg.weak })]
	}
	g.nodes = append(g.nodes, n)
	return n
}

// eagerFailure is a wrong eager result. It ends the building of a program, by a panic
// that [generator.build] recovers, as the rest of the move would go astray without the result.
type eagerFailure struct {
	error
	at *node
}

func stopIfWrong(n *node, err error) {
	if err != nil {
		panic(&eagerFailure{err, n})
	}
}

// expect returns what n may be if each of its operands has the value of resolve's node.
func (n *node) expect(resolve func(*node) *node) expectation {
	in := make([]tensor, len(n.args))
	for i, arg := range n.args {
		in[i] = resolve(arg).tensor
	}
	e := n.want(in)
	e.rounded = e.rounded || e.typ.IsFloat() && slices.ContainsFunc(in, func(x tensor) bool { return x.rounded })
	return e
}

// call makes n's call on the values of resolve's nodes.
func (n *node) call(resolve func(*node) *node) *weft.Array {
	in := make([]weft.Operand, len(n.args))
	for i, arg := range n.args {
		in[i] = resolve(arg).value
	}
	return n.run(in)
}

// perform is call, with its result checked.
func (n *node) perform(resolve func(*node) *node) (want expectation, got *node, err error) {
	want, got = n.expect(resolve), new(node) //nolint:wastedassign // it is returned if the call panics
	defer guard(&err)
	got, err = n.judge(want, n.call(resolve))
	return want, got, err
}

// judge checks x as a value of n, and returns a node that holds it.
func (n *node) judge(want expectation, x *weft.Array) (*node, error) {
	got, err := want.check(x)
	if err != nil {
		err = fmt.Errorf("%v %w", n, err)
	}
	return &node{tensor: got, value: x}, err
}

// overwritten returns the first node whose eager result has changed since it was
// checked. Arrays are immutable, so no later op or call may write to one.
func (g *generator) overwritten() (*node, error) {
	for _, n := range g.nodes {
		if _, err := n.judge(exactly(n.tensor), n.array()); err != nil {
			return n, err
		}
	}
	return nil, nil
}

func (g *generator) free() {
	for _, n := range g.nodes {
		n.array().Free()
	}
}

// recent returns a node, most often the last.
func (g *generator) recent() *node {
	back := 0
	for back < len(g.nodes)-1 && g.chance(4) {
		back += 1 + g.IntN(3)
	}
	return g.nodes[max(len(g.nodes)-1-back, 0)]
}

// operand returns an old or a new node whose shape suits, or nil if it finds none.
func (g *generator) operand(suits func(shape []int) bool, propose func() []int) *node {
	for range either(g.chance(3), 0, 4) {
		if n := pick(g, g.nodes); suits(n.shape) {
			return n
		}
	}
	for range 8 {
		if shape := propose(); suits(shape) {
			return g.fresh(shape)
		}
	}
	return nil
}

// withShape returns an old or a new node that has the given shape.
func (g *generator) withShape(shape []int) *node {
	return g.operand(func(s []int) bool { return slices.Equal(s, shape) }, func() []int { return shape })
}

// everyday names the ops that keep small whole numbers whole, and a type as it is.
var everyday = []string{"Add", "Sub", "Mul", "Minimum", "Maximum", "Where", "Neg", "Abs", "Pow[2]"}

func (g *generator) anyElementwise() elementwise {
	if g.chance(either(g.exact, 4, 2)) || !g.exact && g.chance(2) {
		return pick(g, elementwiseOps)
	}
	return elementwiseOp(pick(g, everyday))
}

// elementwise applies op to the given nodes, in any places, and to others that suit them.
func (g *generator) elementwise(op elementwise, given ...*node) *node {
	args, shape := make([]*node, op.arity()), []int{}
	for i, place := range g.Perm(len(args)) {
		if i < len(given) {
			args[place] = given[i]
		} else if op.takesNumber(place) && g.chance(3) {
			args[place] = number(g.number(given[0].typ))
		} else if args[place] = g.beside(shape); args[place] == nil {
			args[place] = given[0]
		}
		shape, _ = broadcast(shape, args[place].shape)
	}
	return g.apply(op.step(), args...)
}

// beside returns a node that broadcasts with shape.
func (g *generator) beside(shape []int) *node {
	return g.operand(func(other []int) bool {
		common, ok := broadcast(shape, other)
		return ok && g.fits(common) && g.fits(other)
	}, func() []int { return g.related(shape) })
}

func (g *generator) reduceConfig(x *node) weft.ReduceConfig {
	c, rank := weft.ReduceConfig{KeepDims: g.chance(2)}, len(x.shape)
	switch choice := g.IntN(8); {
	case choice == 0:
	case choice < 3 || rank == 0:
		c.Axes = g.axes(rank)
	case choice < 5:
		c.Axes = []int{g.IntN(rank)}
	default:
		c.Axes = []int{-1}
	}
	return c
}

func (g *generator) reduce(x *node, c weft.ReduceConfig) *node {
	r := reductions[g.IntN(either(g.chance(2), 3, len(reductions)))]
	if r.traits&takesDType != 0 && g.chance(10) {
		c.DType = g.dtype()
	}
	return g.apply(r.step(c), x)
}

// formula has the form of a polynomial, whose roundings a compiler is tempted to save.
func (g *generator) formula() {
	x := g.recent()
	for range 1 + g.IntN(2) {
		x = g.elementwise(elementwiseOp(pick(g, []string{"Mul", "Mul", "Add", either(g.exact, "Neg", "Div")})), x)
		x = g.elementwise(elementwiseOp(pick(g, []string{"Add", "Sub"})), x)
	}
}

// normalize has the form of softmax and layer norm: it merges rows and brings the
// result back to their elements, a few times over.
func (g *generator) normalize() {
	x := g.recent()
	c := g.reduceConfig(x)
	c.KeepDims = true
	for range 1 + g.IntN(3) {
		merged := g.reduce(x, c)
		if g.chance(3) {
			merged = g.apply(elementwiseOp(either(g.exact, "Abs", "Sqrt")).step(), merged)
		}
		x = g.elementwise(elementwiseOp(pick(g, []string{"Sub", "Sub", "Mul", either(g.exact, "Add", "Div")})), x, merged)
		if g.chance(2) {
			x = g.apply(elementwiseOp(either(g.exact, "Abs", "Exp")).step(), x)
		}
	}
}

// pairwise has the form of a distance matrix: it reduces what broadcasting blows up.
func (g *generator) pairwise() {
	x := g.recent()
	if len(x.shape) == 0 || !g.fits(append([]int{x.shape[0]}, x.shape...)) {
		return
	}
	d := g.elementwise(elementwiseOp(pick(g, []string{"Sub", "Mul"})), g.expandDims(x, 0), g.expandDims(x, 1))
	g.reduce(g.apply(elementwiseOp(pick(g, []string{"Pow[2]", "Abs", "Pow[1]"})).step(), d), weft.ReduceConfig{Axes: []int{-1}})
}

// build makes the moves, up to the first wrong result.
func (g *generator) build() (failure *eagerFailure) {
	defer func() {
		r := recover()
		if failure, _ = r.(*eagerFailure); r != nil && failure == nil {
			panic(r)
		}
	}()
	g.input(g.firstShape())
	if g.chance(3) {
		g.fresh(g.nodes[0].shape)
	}
	for range g.moves {
		g.move()
	}
	if g.controls > 0 && g.innerNodes == 0 {
		g.control()
	}
	return nil
}

// program chooses the outputs among the nodes, and how the inputs get in.
func (g *generator) program() program {
	p := program{roles: make([]role, len(g.nodes)), seed: uint64(len(g.nodes))}
	used, captureRarity := make(map[*node]bool), pick(g, []int{6, 6, 6, 2, 1})
	for _, n := range g.nodes {
		if len(n.args) == 0 || n.view && p.roles[n.args[0].id] != traced && g.chance(2) {
			p.roles[n.id] = either(g.chance(captureRarity), captured, argument)
		}
		for _, arg := range n.args {
			used[arg] = true
		}
	}
	rarity := pick(g, []int{4, 12, 1000})
	for _, n := range g.nodes {
		if n.id == len(g.nodes)-1 || !used[n] && !g.chance(3) || g.chance(rarity) || slices.Contains(g.wanted, n) {
			p.outputs = append(p.outputs, n)
		}
	}
	g.Shuffle(len(p.outputs), func(i, j int) { p.outputs[i], p.outputs[j] = p.outputs[j], p.outputs[i] })
	return p
}
