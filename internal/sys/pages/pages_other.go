//go:build !unix && !windows

package pages

import "errors"

// Where there are no pages to map, the heap has to do.
func reserve(size int, _ bool) ([]byte, error) { return Aligned(size), nil }

func seal([]byte) error { return errors.ErrUnsupported }

// Free leaves data to the collector.
func Free([]byte) {}
