// Package devices tests runtimes and their devices through the public API: placement, memory,
// donation, transfers, profiling, tuning, PMap and Split.
//
// It has only tests, which may import any package of the module.
package devices
