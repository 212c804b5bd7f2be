//go:build !amd64 && !arm64

package goroutine

// Current returns the caller's key. On this architecture it is as slow as [CurrentID].
func Current() Key { return Key(CurrentID()) }
