// Package compile tests compiled functions through the public API: tracing, fusion, custom
// reductions, gradients, and the allocations of a call.
//
// It has only tests, which may import any package of the module.
package compile
