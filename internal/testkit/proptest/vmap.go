package proptest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
)

// level is one of the nested VMaps around a program.
type level struct {
	weft.VMapConfig
	size int
}

// nest is some levels, the outermost first. A member has an index along each.
type nest []level

// randomNest returns one or two levels, each of which maps some of the arguments along random axes.
func randomNest(r *rand.Rand, args []*node) nest {
	levels, added := make(nest, 1+r.IntN(2)), make([]int, len(args))
	for k := range slices.Backward(levels) {
		l, mapped := level{size: 1 + r.IntN(3)}, r.IntN(len(args))
		for i, n := range args {
			if l.InAxes = append(l.InAxes, weft.NoAxis); i == mapped || r.IntN(2) == 0 {
				added[i]++
				l.InAxes[i] = randomAxis(r, len(n.shape)+added[i])
			}
		}
		levels[k] = l
	}
	return levels
}

// randomAxis returns one that may count from the end.
func randomAxis(r *rand.Rand, rank int) int { return r.IntN(2*rank) - rank }

func (levels nest) shape() (sizes []int) {
	for _, l := range levels {
		sizes = append(sizes, l.size)
	}
	return sizes
}

// variant returns a member's value of an argument. It has the same elements as x, rotated by an
// amount that depends on the member, so that indices stay in range and whole numbers whole.
func (levels nest) variant(x tensor, arg int, member []int) tensor {
	shift := 0
	for i, l := range levels {
		shift = shift*l.size + either(l.InAxes[arg] == weft.NoAxis, 0, member[i])
	}
	shift %= max(len(x.data), 1)
	x.data = slices.Concat(x.data[shift:], x.data[:shift])
	return x
}

// stack returns an argument for all the members whose indices start with the given ones.
func (levels nest) stack(rt *weft.Runtime, x tensor, arg int, member []int) *weft.Array {
	if len(member) == len(levels) {
		return levels.variant(x, arg, member).upload(rt)
	}
	l := levels[len(member)]
	if l.InAxes[arg] == weft.NoAxis {
		return levels.stack(rt, x, arg, append(member, 0))
	}
	parts := make([]*weft.Array, l.size)
	defer freeAll(parts)
	for i := range parts {
		parts[i] = levels.stack(rt, x, arg, append(member, i))
	}
	return weft.Stack(l.InAxes[arg], parts...)
}

// pick returns one member's share of the results.
func (levels nest) pick(results []*weft.Array, member []int) []*weft.Array {
	picked := slices.Clone(results)
	for j := range picked {
		for i, l := range levels {
			picked[j] = picked[j].MoveAxis(l.OutAxes[j], 0).Slice(weft.At(member[i]))
		}
	}
	return picked
}

// errRefused says that a member's values are not valid for some op.
var errRefused = errors.New("refused")

// rerun returns a copy of the program that has been run eagerly on other values of its arguments.
func (p program) rerun(rt *weft.Runtime, value func(arg int, x tensor) tensor) (program, error) {
	params, _ := p.arguments()
	copies := make(values)
	for _, n := range p.live() {
		again := new(*n)
		switch p.roles[n.id] {
		case captured:
		case argument:
			again.tensor = value(slices.Index(params, n), n.tensor)
			again.value = again.upload(rt)
		case traced:
			want, got, err := n.perform(copies.resolve)
			if err != nil || want.refusal != nil {
				return p, either(err != nil, err, errRefused)
			}
			again.tensor, again.value, again.args = got.tensor, got.value, copies.resolveAll(n.args)
			again.orderMatters = n.merges && !want.isExact()
		}
		copies[n] = again
	}
	p.outputs = copies.resolveAll(p.outputs)
	return p, nil
}

func (v values) resolveAll(nodes []*node) (resolved []*node) {
	for _, n := range nodes {
		resolved = append(resolved, v.resolve(n))
	}
	return resolved
}

// shareLooseNodes makes a node loose in all copies of a program if it is in any, so that they have the same results.
func shareLooseNodes(copies []program) {
	loose := make(map[int]bool)
	for range 2 { // the first pass collects, and the second reaches every copy
		for _, p := range copies {
			for _, n := range p.live() {
				n.orderMatters = n.orderMatters || loose[n.id]
				loose[n.id] = n.orderMatters
			}
		}
	}
}

// checkMapped compiles the program under random VMaps, and compares each member's results
// with those of eager calls on its own arguments.
func (p program) checkMapped(rt *weft.Runtime, seed uint64) (err error) {
	defer guard(&err)
	params, _ := p.arguments()
	if len(params) == 0 {
		return nil
	}
	r := rand.New(rand.NewPCG(seed, 1))
	levels := randomNest(r, params)
	var members []program
	for member := range indices(levels.shape()) {
		q, err := p.rerun(rt, func(arg int, x tensor) tensor { return levels.variant(x, arg, member) })
		if err != nil {
			return either(errors.Is(err, errRefused), nil, err)
		}
		members = append(members, q)
	}
	shareLooseNodes(members)
	first := members[0]
	results, _ := first.results()
	inputs, _ := first.arguments()
	f := func(in ...*weft.Array) []*weft.Array { return first.trace(inputs, in) }
	for k := range slices.Backward(levels) {
		for _, n := range results {
			levels[k].OutAxes = append(levels[k].OutAxes, randomAxis(r, len(n.shape)+len(levels)-k))
		}
		f = weft.VMap(f, levels[k].VMapConfig)
	}
	args := make([]*weft.Array, len(params))
	defer freeAll(args)
	for i, n := range params {
		args[i] = levels.stack(rt, n.tensor, i, nil)
	}
	out, err := weft.Compile(rt, f).Call(context.Background(), args...)
	if err != nil {
		return fmt.Errorf("call under %+v fails: %w", levels, err)
	}
	defer freeAll(out)
	for member := range indices(levels.shape()) {
		own := levels.pick(out, member)
		if err := members[0].checkResults(own, own); err != nil {
			return fmt.Errorf("%w, for member %v under %+v", err, member, levels)
		}
		members = members[1:]
	}
	return nil
}
