//go:build !((darwin || (linux && !android)) && (amd64 || arm64))

package dynlib

// KeepSignals has nothing to do on this system.
func KeepSignals() (restore func()) { return func() {} }
