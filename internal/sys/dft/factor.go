package dft

import (
	"math"
	"slices"
)

// IsSmooth reports whether n has no prime factor above limit.
func IsSmooth(n, limit int) bool {
	for p := 2; p <= limit; p++ {
		for n%p == 0 {
			n /= p
		}
	}
	return n == 1
}

// FastLength returns a length from n up that is quick to transform: the least that is 1, 3, 5, 9 or 15
// times a power of two. It is less than a quarter above n.
func FastLength(n int) int {
	best := math.MaxInt
	for _, length := range []int{1, 3, 5, 9, 15} {
		for length < n {
			length *= 2
		}
		best = min(best, length)
	}
	return best
}

// Radices factors n into as few passes as it can, and of those ways takes the most even, in descending order. No radix is
// above limit unless it is a prime. With a limit of 8, that gives 8×8×4×4 for 1024, and 11×6×5 for 330.
func Radices(n, limit int) []int {
	var primes []int
	for p := limit + 1; !IsSmooth(n, limit); p++ {
		for ; n%p == 0 && leastFactor(p) == p; n /= p {
			primes = append(primes, p)
		}
	}
	slices.Reverse(primes)
	for passes := 0; ; passes++ {
		if radices, ok := evenRadices(n, passes, limit); ok {
			return append(primes, radices...)
		}
	}
}

// evenRadices returns the factors of n for some number of passes, with the least first factor that there can be.
func evenRadices(n, passes, limit int) ([]int, bool) {
	if passes == 0 {
		return nil, n == 1
	}
	for r := 2; r <= limit; r++ {
		if n%r == 0 && math.Pow(float64(r), float64(passes)) >= float64(n) {
			if rest, ok := evenRadices(n/r, passes-1, r); ok {
				return append([]int{r}, rest...), true
			}
		}
	}
	return nil, false
}

func leastFactor(n int) int {
	for p := 2; p*p <= n; p++ {
		if n%p == 0 {
			return p
		}
	}
	return n
}

// The limits of a line, which is a transform that one thread of a CPU takes whole, in its cache.
const (
	// MaxPrime is the greatest prime factor that gets a butterfly, whose cost grows as its square.
	// A line with a greater one is a convolution of twice the length: see [Chirp].
	MaxPrime = 43

	maxLine, maxChirpLine = 1 << 14, 1 << 13
)

// IsLine reports whether a transform of length n is short enough to be a line.
func IsLine(n int) bool { return n <= maxChirpLine || n <= maxLine && IsSmooth(n, MaxPrime) }

// Splits yields each way to write n as the product of two lines that are longer than 1.
func Splits(n int) func(yield func(a, b int) bool) {
	return func(yield func(a, b int) bool) {
		for a := max(2, n/maxLine); a <= maxLine && a <= n/a; a++ {
			if b := n / a; a*b == n && IsLine(a) && IsLine(b) && (!yield(a, b) || a != b && !yield(b, a)) {
				return
			}
		}
	}
}

// FitsLines reports whether n is a line, or the product of two.
func FitsLines(n int) bool {
	if IsLine(n) {
		return true
	}
	for range Splits(n) {
		return true
	}
	return false
}
