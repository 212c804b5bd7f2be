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

// grew keeps the cache within its limit. Listing the folder is slow, so a process
// does that for its first entry and then for each sixteenth of the limit that it
// writes, and leaves that much free.
func (c *Cache) grew(size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room -= size; c.room < 0 {
		c.room = c.limit / 16
		c.trim(c.limit - c.room)
	}
}

// trim removes the entries that were used longest ago, and what writers that
// died have left, until the rest has at most keep bytes.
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

// isOurs protects other files, in case the user names a folder that has some.
func isOurs(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	key, err := hex.DecodeString(stem)
	return err == nil && len(key) == sha256.Size
}
