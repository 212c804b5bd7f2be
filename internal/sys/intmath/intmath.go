// Package intmath has the integer arithmetic that package math lacks. It imports nothing of weft's.
package intmath

import "math/bits"

type integer interface{ ~int | ~int64 }

// Abs returns the magnitude of n.
func Abs[T integer](n T) T { return max(n, -n) }

// CeilDiv returns n / d, rounded up. It needs n ≥ 0 and d > 0.
func CeilDiv[T integer](n, d T) T { return (n + d - 1) / d }

// RoundUp returns the least multiple of step that is at least n. It needs n ≥ 0 and step > 0.
func RoundUp[T integer](n, step T) T { return CeilDiv(n, step) * step }

// GCD returns the greatest common divisor of a and b, which is never negative.
func GCD[T integer](a, b T) T {
	for b != 0 {
		a, b = b, a%b
	}
	return Abs(a)
}

// CeilPow2 returns the least power of two that is at least n.
func CeilPow2(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

// FloorPow2 returns the greatest power of two that is at most n, which must be positive.
func FloorPow2(n int) int { return 1 << (bits.Len(uint(n)) - 1) }
