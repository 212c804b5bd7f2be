package dfttest

import (
	"context"
	"math"
	"strconv"

	"github.com/weft/weft/internal/sys/cache"
)

// wide is the sum of two floats, which has about 104 bits.
type wide struct{ hi, lo float64 }

// sum returns x + y exactly.
func sum(x, y float64) wide {
	s := x + y
	fromY := s - x
	return wide{s, (x - (s - fromY)) + (y - fromY)}
}

func (x wide) negated() wide { return wide{-x.hi, -x.lo} }

func (x wide) plus(y wide) wide {
	s := sum(x.hi, y.hi)
	return sum(s.hi, s.lo+x.lo+y.lo)
}

func (x wide) times(y wide) wide {
	p := float64(x.hi * y.hi) // the conversion keeps the compiler from fusing it
	return sum(p, math.FMA(x.hi, y.hi, -p)+x.hi*y.lo+x.lo*y.hi)
}

func (x wide) over(n int) wide {
	q := x.hi / float64(n)
	return sum(q, x.plus(wide{hi: -q}.times(wide{hi: float64(n)})).hi/float64(n))
}

// root is a complex number with wide parts.
type root struct{ re, im wide }

var recentRoots = cache.New[[]root](2)

// rootsOf returns the powers of exp(-2πi/n). That comes from its series, and the others by multiplying.
func rootsOf(n int) []root {
	roots, _ := recentRoots.Load(context.Background(), strconv.Itoa(n), func() ([]root, error) { // which cannot fail
		const terms, piLow = 70, 1.2246467991473532e-16 // what π has beyond its float64
		angle := wide{-2 * math.Pi, -2 * piLow}.over(n)
		w, term := root{}, root{re: wide{hi: 1}}
		for k := 1; k <= terms; k++ {
			w = root{w.re.plus(term.re), w.im.plus(term.im)}
			term = root{term.im.times(angle).over(k).negated(), term.re.times(angle).over(k)}
		}
		roots := append(make([]root, 0, n), root{re: wide{hi: 1}})
		for z := roots[0]; len(roots) < n; roots = append(roots, z) {
			z = root{z.re.times(w.re).plus(z.im.times(w.im).negated()), z.re.times(w.im).plus(z.im.times(w.re))}
		}
		return roots, nil
	})
	return roots
}
