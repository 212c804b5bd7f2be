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

	// Mapped compiles each program under VMap, and not by itself.
	Mapped bool

	// Control gives each program some calls of Scan, While and Cond.
	Control bool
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
	if g.noSort = c.NoSort; c.Control {
		g.controls, g.moves = 1+g.IntN(4), 1+g.moves/2
	}
	defer g.free()
	if failure := g.build(); failure != nil {
		return fmt.Sprintf("eager %v\n%s", failure, failure.at.listing())
	}
	p := g.program()
	check := func(p program) error { return p.check(rt) }
	if c.Mapped {
		check = func(p program) error { return p.checkMapped(rt, uint64(seed)) }
	}
	err := check(p)
	if n, err := g.overwritten(); err != nil {
		return fmt.Sprintf("overwritten %v\n%s%s", err, n.listing(), p.listing(rt))
	}
	if err == nil {
		return ""
	}
	p, err = p.shrink(check, err)
	return fmt.Sprintf("compiled %v\n%s", err, p.listing(rt))
}
