package diskcache

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// grew notes a new entry, and keeps the cache within its limit. Listing the folder is slow. So a
// process trims only after its first entry and after each sixteenth of the limit that it writes,
// and each time leaves a sixteenth free.
func (c *Cache) grew(size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room -= size; c.room < 0 {
		c.room = c.limit / 16
		c.trim(c.limit - c.room)
	}
}

// trim removes the least recently used files until at most keep bytes remain. Those include
// the temporary files of writers that died.
func (c *Cache) trim(keep int64) {
	entries, _ := os.ReadDir(c.dir) // which returns what it could read
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && isOurs(e.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, f := range files {
		if keep -= f.Size(); keep < 0 {
			_ = os.Remove(filepath.Join(c.dir, f.Name())) // another process may have been first
		}
	}
}

// isOurs reports whether a file's name is that of an entry or of its temporary file. The user may
// have named a folder with other files, which must not be removed.
func isOurs(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	key, err := hex.DecodeString(stem)
	return err == nil && len(key) == sha256.Size
}
