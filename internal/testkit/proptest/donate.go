package proptest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
)

// checkDonations calls a program on copies of some arguments, and then again with
// those donated. Both calls have one plan, and so must give the same bits.
func (p program) checkDonations(compiled *weft.Program, args []*weft.Array) error {
	ctx, choose := context.Background(), rand.New(rand.NewPCG(p.seed, uint64(len(args))))
	kept, given := slices.Clone(args), slices.Clone(args)
	var donors []*weft.Array
	for i, x := range args {
		if choose.IntN(4) > 0 {
			kept[i] = x.Copy()
			given[i], donors = kept[i].Donate(), append(donors, kept[i])
		}
	}
	defer freeAll(donors)
	if donors == nil {
		return nil
	}
	before, err := downloadAll(compiled.Call(ctx, kept...))
	if err != nil {
		return fmt.Errorf("call on copies fails: %w", err)
	}
	after, err := downloadAll(compiled.Call(ctx, given...))
	if err != nil {
		return fmt.Errorf("call with donations fails: %w", err)
	}
	for i := range before {
		if err := exactly(before[i]).compare(after[i]); err != nil {
			return fmt.Errorf("result %d %w, but only with donations", i, err)
		}
	}
	if slices.ContainsFunc(donors, func(x *weft.Array) bool { return !errors.Is(x.Err(), weft.ErrFreed) }) {
		return errors.New("call leaves a donated argument alive")
	}
	return nil
}

// checkDonatedOperand runs n eagerly again, on a copy of its first operand that it
// donates. Other operands that are views of the first become views of the copy, and
// must keep their values.
func (n *node) checkDonatedOperand() (err error) {
	defer guard(&err)
	x, others := n.args[0], n.args[1:]
	if slices.Contains(others, x) {
		return nil // weft refuses an array that is both donated and passed again
	}
	copied := values{x: {value: x.array().Copy()}}
	var views []*node
	for _, v := range ancestors(others, func(v *node) bool { return v.view }) {
		if v.view && copied[v.args[0]] != nil {
			copied[v], views = &node{value: v.call(copied.resolve)}, append(views, v)
			defer copied[v].array().Free()
		}
	}
	copied[x].value = copied[x].array().Donate()
	result := n.call(copied.resolve)
	defer result.Free()
	if _, err := n.judge(exactly(n.tensor), result); err != nil {
		return fmt.Errorf("%w, but only when %v is donated", err, x)
	}
	for _, v := range views {
		if _, err := v.judge(exactly(v.tensor), copied[v].array()); err != nil {
			return fmt.Errorf("%w, after %v was donated to %v", err, x, n)
		}
	}
	return nil
}

// downloadAll frees a call's results, which may be views that hold its arguments.
func downloadAll(results []*weft.Array, err error) ([]tensor, error) {
	defer freeAll(results)
	all := make([]tensor, len(results))
	for i := 0; i < len(results) && err == nil; i++ {
		all[i], err = download(results[i])
	}
	return all, err
}
