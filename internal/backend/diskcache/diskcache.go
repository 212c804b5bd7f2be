// Package diskcache keeps compiled programs on disk, so that a later process need not compile
// them again. It maps keys to bytes, and imports only the standard library.
//
// An entry is a file named by the hash of its key. It holds a checksum of the key and the
// data, followed by the data. It is written under a temporary name and then renamed, so
// processes need no locks. Any failure is a miss and never an error, because the caller can
// always compile again.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// A cache holds at most limit bytes, and an entry at most maxEntry.
	limit    = 256 << 20
	maxEntry = limit / 8
)

// Key names an entry.
type Key [sha256.Size]byte

// NewKey returns the key for an entry. The parts must include all that its content depends on.
func NewKey(parts ...string) Key {
	var all []byte
	for _, part := range parts {
		all = append(binary.LittleEndian.AppendUint64(all, uint64(len(part))), part...)
	}
	return sha256.Sum256(all)
}

// Cache is a folder of entries. A nil Cache holds nothing.
type Cache struct {
	dir   string
	limit int64

	mu   sync.Mutex
	room int64 // the bytes that may be written before the folder is measured again
}

// Open returns the cache with a name, in the folder WEFT_CACHE_DIR or else in the user's
// cache folder. It returns nil if that variable is "off" or the folder cannot be made. It
// also does so if other users can write to the folder, because entries are run as code.
func Open(name string) *Cache {
	root := os.Getenv("WEFT_CACHE_DIR")
	switch root {
	case "off":
		return nil
	case "":
		user, err := os.UserCacheDir()
		if err != nil {
			return nil
		}
		root = filepath.Join(user, "weft")
	}
	dir, err := filepath.Abs(filepath.Join(root, name))
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return nil
	}
	if info, err := os.Stat(dir); err != nil || !private(info) {
		return nil
	}
	return &Cache{dir: dir, limit: limit}
}

func (c *Cache) path(k Key) string { return filepath.Join(c.dir, hex.EncodeToString(k[:])) }

func checksum(k Key, data []byte) []byte {
	h := sha256.New()
	h.Write(k[:])
	h.Write(data)
	return h.Sum(nil)
}

// Get returns exactly what was put under a key, or else nil.
func (c *Cache) Get(k Key) []byte {
	if c == nil {
		return nil
	}
	path := c.path(k)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !private(info) || info.Size() > sha256.Size+maxEntry {
		return nil
	}
	file, err := os.ReadFile(path)
	if err != nil || len(file) <= sha256.Size || !bytes.Equal(file[:sha256.Size], checksum(k, file[sha256.Size:])) {
		return nil
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, now, now) // marks it as used; if this fails, it is only evicted sooner
	}
	return file[sha256.Size:]
}

// Put keeps data under a key, if it can. It does not sync, since the checksum
// catches what a crash leaves.
func (c *Cache) Put(k Key, data []byte) {
	if c == nil || len(data) == 0 || len(data) > maxEntry {
		return
	}
	f, err := os.CreateTemp(c.dir, filepath.Base(c.path(k))+".*")
	if err != nil {
		return
	}
	size, err := f.Write(append(checksum(k, data), data...))
	if errors.Join(err, f.Close()) != nil || os.Rename(f.Name(), c.path(k)) != nil {
		_ = os.Remove(f.Name()) // if this fails, trim removes it later
		return
	}
	c.grew(int64(size))
}
