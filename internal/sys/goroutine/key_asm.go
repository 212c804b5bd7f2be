//go:build amd64 || arm64

package goroutine

// Current returns the caller's key, in about a nanosecond. The key is the address of the
// runtime's record of the goroutine, which never moves. Nothing is read through it.
func Current() Key
