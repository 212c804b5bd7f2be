// Package arrays tests the array ops through the public API: their results against NumPy and against
// higher precision, their edge cases, their errors, and how arrays print.
//
// It has only tests, which may import any package of the module.
package arrays
