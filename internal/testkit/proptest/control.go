package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// maxDepth is how deeply loops and branches nest.
const maxDepth = 3

// construct is one call of Scan, While or Cond.
type construct struct {
	text   string
	args   []*node
	bodies []*body
	run    func(call func(*body, []*weft.Array) []*weft.Array, in []*weft.Array) []*weft.Array
	want   func(call func(*body, []tensor) []tensor, in []tensor) []tensor
}

// control adds a loop or a branch to the program.
func (g *generator) control() {
	g.controls, g.depth = g.controls-1, g.depth+1
	c := pick(g, []func() construct{g.scanLoop, g.scanLoop, g.scanLoop, g.whileLoop, g.cond})()
	g.depth--
	results := g.applyConstruct(c)
	for _, x := range results {
		switch g.IntN(10) { // a loop writes a stack straight to where these put it
		case 0:
			g.wanted = append(g.wanted, g.permute(x))
		case 1:
			g.wanted = append(g.wanted, g.reshape(either(g.chance(2), x, g.permute(x))))
		case 2:
			g.joinTo(either(g.chance(2), x, g.permute(x)))
		case 3:
			g.wanted = append(g.wanted, x)
		}
	}
}

// applyConstruct returns a node for each result. Those nodes usually share one call, but
// sometimes each makes its own, and leaves the other results unused.
func (g *generator) applyConstruct(c construct) (results []*node) {
	operands, text := slices.Clone(c.args), c.text
	for _, b := range c.bodies {
		for _, n := range b.closure() {
			if !slices.Contains(operands[len(c.args):], n) {
				operands = append(operands, n)
			}
		}
	}
	for i := range c.args {
		text += " " + verb(i)
	}
	for _, b := range c.bodies {
		text += " " + b.format(operands)
	}
	scopeOf := func(at func(operand int) *node) values {
		scope := make(values)
		for i := len(c.args); i < len(operands); i++ {
			scope[operands[i]] = at(i)
		}
		return scope
	}

	var evaluated, wanted []tensor
	var e *evaluation
	evaluate := func(in []tensor) {
		if e == nil || !slices.EqualFunc(in, evaluated, tensor.equal) {
			e = &evaluation{rt: g.rt, scope: scopeOf(func(i int) *node { return &node{tensor: in[i]} })}
			evaluated, wanted = in, c.want(e.call, in[:len(c.args)])
		}
	}
	var called []weft.Operand
	var made []*weft.Array
	shared, taken := !g.chance(6), 0
	result := func(in []weft.Operand, slot int) *weft.Array {
		if !shared || made == nil || slot <= taken || !slices.Equal(in, called) {
			scope := scopeOf(func(i int) *node { return &node{value: in[i]} })
			call := func(b *body, in []*weft.Array) []*weft.Array { return b.trace(scope, in) }
			called, made = in, c.run(call, arraysOf(in[:len(c.args)]))
		}
		taken = slot
		return made[slot]
	}

	evaluate(tensorsOf(operands))
	for slot := range wanted {
		results = append(results, g.apply(step{
			text:   fmt.Sprintf("result %d of %s", slot, text),
			merges: true,
			run:    func(in []weft.Operand) *weft.Array { return result(in, slot) },
			want: func(in []tensor) expectation {
				evaluate(in)
				return e.expect(wanted[slot])
			},
		}, operands...))
	}
	return results
}

func (x tensor) equal(y tensor) bool { return x.rounded == y.rounded && slices.Equal(x.data, y.data) }

// scanLoop returns a Scan with up to four carries and three arrays to slice.
func (g *generator) scanLoop() construct {
	init, steps := g.carries(g.IntN(5)), g.steps()
	var xs []*node
	first := slices.Clone(init)
	for range g.IntN(4) {
		shape := append([]int{steps}, g.narrowed(g.recent().shape)...)
		if !g.fits(shape) {
			shape = shape[:1]
		}
		x := g.withShape(shape)
		draw := g.values()
		xs, first = append(xs, x), append(first, &node{tensor: tabulate(x.typ, shape[1:], func([]int) scalar { return draw(x.typ) })})
	}
	if len(first) == 0 { // weft finds the runtime through an argument
		init = g.carries(1)
		first = init
	}
	n := len(init)
	b := g.body(first, g.IntN(5), func(params []*node) []*node {
		outputs := g.nextCarries(params[:n])
		for range max(g.IntN(4), 1-n) {
			if y := pick(g, slices.Concat(params, outputs, []*node{g.recent(), g.recent(), g.recent()})); n == 0 || g.fits(append([]int{steps / 8}, y.shape...)) {
				outputs = append(outputs, y)
			}
		}
		return outputs
	})
	c := weft.ScanConfig{Length: either(len(xs) == 0 || g.chance(4), steps, 0), Reverse: g.chance(3), Recompute: g.chance(8)}
	return construct{
		text: fmt.Sprintf("Scan%+v with %d carries on", c, n), args: slices.Concat(init, xs), bodies: []*body{b},
		run: func(call func(*body, []*weft.Array) []*weft.Array, in []*weft.Array) []*weft.Array {
			final, ys := weft.Scan(func(carry, x []*weft.Array) (next, y []*weft.Array) {
				out := call(b, slices.Concat(carry, x))
				return out[:n], out[n:]
			}, in[:n], in[n:], c)
			return slices.Concat(final, ys)
		},
		want: func(call func(*body, []tensor) []tensor, in []tensor) []tensor {
			results := slices.Clone(in[:n])
			for _, y := range b.outputs[n:] {
				results = append(results, tensor{typ: y.typ, shape: append([]int{steps}, y.shape...), data: make([]scalar, steps*len(y.data))})
			}
			for step := range steps {
				at, args := either(c.Reverse, steps-1-step, step), slices.Clone(results[:n])
				for _, x := range in[n:] {
					x.shape = x.shape[1:]
					x.data = x.data[at*size(x.shape):][:size(x.shape)]
					args = append(args, x)
				}
				out := call(b, args)
				for i, y := range out[copy(results[:n], out):] {
					copy(results[n+i].data[at*len(y.data):], y.data)
				}
			}
			return results
		},
	}
}

// steps returns the length of a loop. Only an outermost loop on small arrays is long.
func (g *generator) steps() int {
	switch {
	case g.depth > 1 || g.limit > smallSize:
		return g.IntN(4)
	case g.chance(30):
		return 64 + g.IntN(240)
	}
	return pick(g, []int{0, 1, 2, 2, 3, 3, 4, 5, 8, 17})
}

// whileLoop returns a While that counts up to a limit that depends on the program's values.
// It may also end sooner, on a test of its state.
func (g *generator) whileLoop() construct {
	limit := g.apply(elementwiseOp("Mod").step(), g.apply(conversion(weft.Int32).step(), g.element(g.recent())), number(1+min(g.steps(), 8)))
	limit = g.apply(elementwiseOp("Add").step(), limit, number(either(g.chance(4), 0, 1)))
	init := g.carries(g.IntN(4))
	counter := g.IntN(len(init) + 1)
	init = slices.Insert(init, counter, either(g.chance(2), g.full(weft.Int32, 0, nil), g.constant(tensor{typ: weft.Int32, data: []scalar{dtype.Int(0).To(weft.Int32)}})))
	tests := g.chance(2)
	cond := g.body(init, either(tests, g.IntN(2), 0), func(params []*node) []*node {
		last := g.recent()
		holds := g.apply(elementwiseOp("Less").step(), params[counter], limit)
		if tests {
			holds = g.apply(elementwiseOp("LogicalAnd").step(), holds, g.apply(elementwiseOp("NotEqual").step(), g.element(last), number(g.IntN(4))))
		}
		return []*node{holds}
	})
	step := g.body(init, g.IntN(5), func(params []*node) []*node {
		next := g.nextCarries(params)
		next[counter] = g.apply(elementwiseOp("Add").step(), params[counter], number(1))
		return next
	})
	return construct{
		text: "While on", args: init, bodies: []*body{cond, step},
		run: func(call func(*body, []*weft.Array) []*weft.Array, in []*weft.Array) []*weft.Array {
			return weft.While(func(state ...*weft.Array) *weft.Array { return call(cond, state)[0] },
				func(state ...*weft.Array) []*weft.Array { return call(step, state) }, in...)
		},
		want: func(call func(*body, []tensor) []tensor, state []tensor) []tensor {
			for call(cond, state)[0].data[0].Bits != 0 {
				state = call(step, state)
			}
			return state
		},
	}
}

// cond returns a Cond. Most of its results are like its arguments, which either side may hand on or update.
func (g *generator) cond() construct {
	pred := g.apply(elementwiseOp(pick(g, []string{"Less", "Greater"})).step(), g.element(g.recent()), number(g.IntN(2)))
	in := g.carries(g.IntN(4))
	then := g.body(in, g.IntN(4), func(params []*node) []*node {
		outputs := g.nextCarries(params)
		for range max(g.IntN(3), 1-len(in)) {
			outputs = append(outputs, g.recent())
		}
		return outputs
	})
	otherwise := g.body(in, g.IntN(4), func(params []*node) []*node {
		outputs := g.nextCarries(params)
		for _, like := range then.outputs[len(in):] {
			outputs = append(outputs, g.fit(g.recent(), like))
		}
		return outputs
	})
	order := g.Perm(len(then.outputs))
	for _, b := range []*body{then, otherwise} {
		outputs := slices.Clone(b.outputs)
		for i, from := range order {
			b.outputs[i] = outputs[from]
		}
	}
	return construct{
		text: "Cond on", args: append([]*node{pred}, in...), bodies: []*body{then, otherwise},
		run: func(call func(*body, []*weft.Array) []*weft.Array, in []*weft.Array) []*weft.Array {
			return weft.Cond(in[0], func(in ...*weft.Array) []*weft.Array { return call(then, in) },
				func(in ...*weft.Array) []*weft.Array { return call(otherwise, in) }, in[1:]...)
		},
		want: func(call func(*body, []tensor) []tensor, in []tensor) []tensor {
			return call(either(in[0].data[0].Bits != 0, then, otherwise), in[1:])
		},
	}
}

// carries returns n nodes to start a loop from. They are often alike, so that steps can swap them.
func (g *generator) carries(n int) (init []*node) {
	for len(init) < n {
		switch choice := g.IntN(8); {
		case choice < 3 && init != nil:
			like := pick(g, init)
			init = append(init, g.fit(g.withShape(like.shape), like))
		case choice == 3:
			init = append(init, g.fresh(pick(g, [][]int{{}, {}, {1}, {3}, {2, 2}, {0}})))
		default:
			init = append(init, g.recent())
		}
	}
	return init
}

// nextCarries returns a value like each of the carries.
func (g *generator) nextCarries(carries []*node) (next []*node) {
	made := g.recent()
	for _, x := range carries {
		y := x
		switch g.IntN(12) {
		case 0: // it passes through
		case 1, 2: // it takes another's old value
			y = pick(g, carries)
		case 3: // or another's new value
			y = pick(g, append(next[:len(next):len(next)], made))
		case 4, 5:
			y = pick(g, []func(*node) *node{g.update, g.update, g.updateFromSamePart, g.updateFromOverlap, g.updateFromWhole})(x)
		case 6:
			y = g.view(x)
		case 7: // as in h = h @ w, each element needs several old ones
			if k := len(x.shape) - 1; k >= 0 && (g.exact || !x.typ.IsFloat()) && g.fits([]int{x.shape[k], x.shape[k]}) {
				w := g.apply(conversion(x.typ).step(), g.withShape([]int{x.shape[k], x.shape[k]}))
				y = g.apply(elementwiseOp("Mod").step(), g.apply(matmulStep, x, w), number(5))
			}
		case 8:
			y = either(g.chance(2), made, pick(g, g.nodes))
		default:
			y = g.apply(elementwiseOp(pick(g, []string{"Add", "Add", "Mul", "Maximum"})).step(), g.fit(either(g.chance(2), made, g.recent()), x), x)
			if g.exact && g.chance(2) { // so that the values stay small, and their sums exact
				y = g.apply(elementwiseOp("Mod").step(), y, number(7))
			}
		}
		next = append(next, g.fit(y, x))
	}
	return next
}

// fit returns a node that is made from x, and has the type and shape of like.
func (g *generator) fit(x, like *node) *node {
	common, broadcasts := broadcast(x.shape, like.shape)
	switch have, want := size(x.shape), size(like.shape); {
	case slices.Equal(x.shape, like.shape):
	case broadcasts && slices.Equal(common, like.shape):
		x = g.broadcastTo(x, like.shape)
	case have >= want:
		first := g.IntN(have - want + 1)
		x = g.reshapeTo(g.apply(indexStep([]entry{stride(have, &first, new(first+want), 1)}), g.reshapeTo(x, []int{have})), like.shape)
	case have > 0:
		positions := tabulate(weft.Int32, like.shape, func([]int) scalar { return dtype.Int(int64(g.IntN(have))).To(weft.Int32) })
		x = g.apply(takeStep([]int{have}, 0), g.reshapeTo(x, []int{have}), g.constant(positions))
	default:
		x = g.fresh(like.shape)
	}
	if x.typ != like.typ {
		x = g.apply(conversion(like.typ).step(), x)
	}
	return x
}

// element returns a node with no axes that is made from x.
func (g *generator) element(x *node) *node { return g.fit(x, &node{tensor: tensor{typ: x.typ}}) }
