//go:build !unix

package diskcache

import "io/fs"

// private relies on the access rules that files inherit from the user's profile.
func private(fs.FileInfo) bool { return true }
