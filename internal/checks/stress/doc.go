// Package stress puts the whole of weft under strain: many goroutines at once, failed
// allocations, lost devices, endless new shapes, kill -9 and full disks, Ctrl-C, and
// programs past the limits. Each test checks the results, and that nothing has leaked.
//
// Plain go test runs the quick forms, and -v prints what they measured. The soak is
//
//	WEFT_TEST_LONG=1 go test -race -timeout 60m -v ./internal/checks/stress
//
// Tests that signal or measure a process run only on Linux, and not with -short.
// They build their programs without the race detector, whose own memory and
// slowness would hide weft's.
//
// It has only tests, which may import any package of the module.
package stress
