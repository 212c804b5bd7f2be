package proptest

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/weft/weft"
)

// role says how a compiled function gets the value of a node.
type role uint8

const (
	traced   role = iota // it makes the node's call
	argument             // it is passed the eager result
	captured             // it closes over the eager result
)

// program is a function to compile.
type program struct {
	roles   []role // by the node's id
	outputs []*node
	seed    uint64 // picks the arguments to donate, and what other traces compute
}

// live returns, in order, the nodes that the outputs need.
func (p program) live() []*node {
	return ancestors(p.outputs, func(n *node) bool { return p.roles[n.id] == traced })
}

// ancestors returns the given nodes and all that they are computed from, in program order.
// It looks behind only the nodes for which open is true.
func ancestors(of []*node, open func(*node) bool) []*node {
	var all []*node
	seen := make(map[*node]bool)
	for pending := slices.Clone(of); len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; !seen[n] && !n.weak {
			if all, seen[n] = append(all, n), true; open(n) {
				pending = append(pending, n.args...)
			}
		}
	}
	slices.SortFunc(all, func(m, n *node) int { return m.id - n.id })
	return all
}

// results returns the compiled function's outputs: the program's own, and each loose
// reduction. It also returns the set of loose nodes, whose values may differ from the eager
// ones.
func (p program) results() (results []*node, loose map[*node]bool) {
	results, loose = slices.Clone(p.outputs), make(map[*node]bool)
	for _, n := range p.live() {
		if p.roles[n.id] == traced {
			loose[n] = n.orderMatters || slices.ContainsFunc(n.args, func(arg *node) bool { return loose[arg] })
		}
		if loose[n] && n.merges && !slices.Contains(results, n) {
			results = append(results, n)
		}
	}
	return results, loose
}

// values maps nodes to stand-ins, such as their tracers. A node that is not in it stands
// for itself.
type values map[*node]*node

func (v values) resolve(n *node) *node { return either(v[n] == nil, n, v[n]) }

// arguments returns the eager arrays that the compiled function is passed.
func (p program) arguments() (nodes []*node, args []*weft.Array) {
	for _, n := range p.live() {
		if p.roles[n.id] == argument {
			nodes, args = append(nodes, n), append(args, n.array())
		}
	}
	return nodes, args
}

// trace is the body of the compiled function, in which in stands for the nodes params.
func (p program) trace(params []*node, in []*weft.Array) (out []*weft.Array) {
	tracers := make(values)
	for i, n := range params {
		tracers[n] = &node{value: in[i]}
	}
	for _, n := range p.live() {
		if p.roles[n.id] == traced {
			tracers[n] = &node{value: n.call(tracers.resolve)}
		}
	}
	results, _ := p.results()
	for _, n := range results {
		out = append(out, tracers.resolve(n).array())
	}
	return out
}

func (p program) compile(rt *weft.Runtime) (*weft.Program, []*weft.Array) {
	params, args := p.arguments()
	return weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return p.trace(params, in) }), args
}

// check compiles and calls the program, and returns the first way in which it goes wrong.
func (p program) check(rt *weft.Runtime) (err error) {
	defer guard(&err)
	compiled, args := p.compile(rt)
	var runs [2][]*weft.Array
	for i := range runs {
		if runs[i], err = compiled.Call(context.Background(), args...); err != nil {
			return fmt.Errorf("call fails: %w", err)
		}
		defer freeAll(runs[i])
	}
	if err := p.checkResults(runs[0], runs[1]); err != nil {
		return err
	}
	if err := p.checkDonations(compiled, args); err != nil {
		return err
	}
	return p.checkOtherShapes(rt)
}

// checkResults compares the results of a call with the eager ones. Those of a second
// call must have the same bits.
func (p program) checkResults(first, second []*weft.Array) error {
	results, _ := p.results()
	right, err := p.replay(first)
	for i := 0; i < len(results) && err == nil; i++ {
		want := exactly(right.resolve(results[i]).tensor)
		if _, err = results[i].judge(want, first[i]); err == nil {
			if _, err = results[i].judge(want, second[i]); err != nil {
				err = fmt.Errorf("%w, but only in the second call", err)
			}
		}
	}
	return err
}

// replay checks the loose reductions among the compiled results, and returns the
// eager values that follow from them.
func (p program) replay(compiled []*weft.Array) (right values, err error) {
	results, loose := p.results()
	right = make(values)
	for _, n := range p.live() {
		if loose[n] && n.merges {
			right[n], err = n.judge(n.expect(right.resolve), compiled[slices.Index(results, n)])
		} else if loose[n] {
			_, right[n], err = n.perform(right.resolve)
		}
		if err != nil {
			return nil, err
		}
	}
	return right, nil
}

// shrink takes a program's failure, and returns a smaller program that fails too, with its
// failure. It drops outputs and turns nodes into arguments, until no such step keeps one.
func (p program) shrink(check func(program) error, failure error) (program, error) {
	for shrunk := true; shrunk; {
		shrunk = false
		attempt := func(q program) {
			if len(q.outputs) == 0 {
				return
			}
			if err := check(q); err != nil {
				p, failure, shrunk = q, err, true
			}
		}
		for _, n := range p.live() {
			if slices.Contains(p.outputs, n) {
				attempt(program{p.roles, slices.DeleteFunc(slices.Clone(p.outputs), func(out *node) bool { return out == n }), p.seed})
			} else if n.id < p.live()[len(p.live())-1].id {
				attempt(program{p.roles, []*node{n}, p.seed})
			}
		}
		for _, n := range slices.Backward(p.live()) {
			if p.roles[n.id] != argument {
				attempt(program{slices.Replace(slices.Clone(p.roles), n.id, n.id+1, argument), p.outputs, p.seed})
			}
		}
	}
	return p, failure
}

func freeAll(arrays []*weft.Array) {
	for _, x := range arrays {
		x.Free()
	}
}

// guard turns a panic into an error, so that the program behind it is reported.
func guard(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
	}
}
