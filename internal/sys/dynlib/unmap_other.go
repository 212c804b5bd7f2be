//go:build !(linux && !android && (amd64 || arm64))

package dynlib

import "github.com/weft/weft/internal/sys/pages"

// Unmap unmaps pages as a C program does. On macOS and Windows, Go does so too.
func Unmap(data []byte) { pages.Free(data) }
