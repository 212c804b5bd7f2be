// Package proptest holds a device to the meaning of weft's ops, on random programs.
//
// A program is built one op at a time through the public API. Each op runs
// eagerly, and its result is checked against a naive evaluator that is given the
// op's actual operands, so errors never add up and every bound is that of one op.
// The evaluator has its own promotion, broadcasting and indexing.
//
// The program is then compiled, and must give the eager results bit for bit,
// except that any NaN stands for any other. Only a reduction or matrix product
// whose result depends on the order of its terms may differ. Such a node becomes
// one more output, is checked against its bound, and what follows it is run again
// eagerly from the compiled value. Many programs hold small whole numbers, for
// which no order rounds, so that fusion across reductions is checked undisturbed.
// Last, it is called with some of its arguments donated, which must change nothing, and
// traced again for other shapes if it computes from closed-over arrays alone. In the
// end every eager result must still have its value, as nothing may write to an array.
//
// # Adding an op
//
// An elementwise op is a row in elementwise.go, and a reduction a row in
// reduce.go. Any other is a method of generator with a row in moves.
//
// # Long runs
//
// A program depends only on its seed and the limits in [Config]. WEFT_PROPTEST_SEED
// and WEFT_PROPTEST_COUNT override the first seed and the number of programs.
package proptest

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/weft/weft"
)

// Config says which programs to run. The zero value suits a fast device.
type Config struct {
	// Seed is that of the first program. The others count up from it.
	Seed int

	// Count is the number of programs. The default is 2000.
	Count int

	// MaxSize is the most elements that an array has. The default is 200,000,
	// which a few programs in a thousand approach.
	MaxSize int

	// NoSort leaves out the ops that sort, as a device that cannot sort does.
	// With it, another device runs the same programs as that one.
	NoSort bool
}

// maxFailures is how many failing programs end a run.
const maxFailures = 3

// Run checks random programs on rt's default device, each in a subtest that is
// named for its seed. They use only the types that the device supports.
func Run(t *testing.T, rt *weft.Runtime, c Config) {
	first := setting(t, "WEFT_PROPTEST_SEED", c.Seed)
	count := setting(t, "WEFT_PROPTEST_COUNT", cmp.Or(c.Count, 2000))
	c.MaxSize, c.NoSort = cmp.Or(c.MaxSize, 200_000), c.NoSort || !rt.DefaultDevice().CanSort()
	for seed, failures := first, 0; seed < first+count && failures < maxFailures; seed++ {
		passed := t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			if report := try(rt, seed, c); report != "" {
				t.Errorf("%s\nrepeat with WEFT_PROPTEST_SEED=%d WEFT_PROPTEST_COUNT=1", report, seed)
			}
		})
		if !passed {
			failures++
		}
	}
}

func setting(t *testing.T, name string, otherwise int) int {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

// try returns a report of what is wrong with the program for a seed, if anything.
func try(rt *weft.Runtime, seed int, c Config) string {
	g := newGenerator(rt, seed, c.MaxSize)
	g.noSort = c.NoSort
	defer g.free()
	if failure := g.build(); failure != nil {
		return fmt.Sprintf("eager %v\n%s", failure, failure.at.listing())
	}
	p := g.program()
	err := p.check(rt)
	if n, err := g.overwritten(); err != nil {
		return fmt.Sprintf("overwritten %v\n%s%s", err, n.listing(), p.listing(rt))
	}
	if err == nil {
		return ""
	}
	p = p.shrink(rt)
	return fmt.Sprintf("compiled %v\n%s", p.check(rt), p.listing(rt))
}
