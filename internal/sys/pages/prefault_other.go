//go:build !linux

package pages

// Prefault leaves new memory to get its pages as it is written.
func Prefault([]byte) {}
