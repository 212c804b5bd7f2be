package diskcache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Cache {
	t.Setenv("WEFT_CACHE_DIR", t.TempDir())
	c := Open("test")
	if c == nil {
		t.Fatal("there is no cache")
	}
	return c
}

func TestKeys(t *testing.T) {
	c := open(t)
	c.Put(NewKey("ab", "c"), []byte("data"))
	if got := Open("test").Get(NewKey("ab", "c")); string(got) != "data" {
		t.Errorf("got %q", got)
	}
	if got := c.Get(NewKey("a", "bc")); got != nil {
		t.Errorf("another key gives %q", got)
	}
}

func TestDamageIsAMiss(t *testing.T) {
	c, key, other := open(t), NewKey("a"), NewKey("b")
	c.Put(key, []byte("data"))
	good, err := os.ReadFile(c.path(key))
	must(t, err)
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		for _, bad := range [][]byte{good[:i], flipped, append(bytes.Clone(good), 0)} {
			must(t, os.WriteFile(c.path(key), bad, 0o600))
			if got := c.Get(key); got != nil {
				t.Fatalf("the file %x gives %q", bad, got)
			}
		}
	}
	must(t, os.WriteFile(c.path(other), good, 0o600))
	if c.Put(key, []byte("data")); c.Get(key) == nil || c.Get(other) != nil {
		t.Errorf("a repaired entry gives %q, and a misplaced one %q", c.Get(key), c.Get(other))
	}
}

func TestNoCache(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, dir := range []string{"off", file} {
		t.Setenv("WEFT_CACHE_DIR", dir)
		c := Open("test")
		if c.Put(NewKey(), []byte("data")); c != nil || c.Get(NewKey()) != nil {
			t.Errorf("%s gives a cache", dir)
		}
	}
}

func TestPrivacy(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	c := open(t)
	c.Put(NewKey(), []byte("data"))
	for _, path := range []string{c.dir, c.path(NewKey())} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
		must(t, os.Chmod(path, 0o777))
	}
	if c.Get(NewKey()) != nil || Open("test") != nil {
		t.Error("what others can write to is trusted")
	}
}

func TestLimitDropsTheLeastRecentlyUsed(t *testing.T) {
	c, data := open(t), make([]byte, 1000)
	c.limit = 16_000
	foreign, past := filepath.Join(c.dir, "notes.txt"), time.Now().Add(-100*24*time.Hour)
	must(t, os.WriteFile(foreign, nil, 0o600))
	must(t, os.Chtimes(foreign, past, past))
	for i := range 50 {
		key, when := NewKey(fmt.Sprint(i)), past.Add(time.Duration(i)*time.Hour)
		c.Put(key, data)
		must(t, os.Chtimes(c.path(key), when, when))
		if c.Get(NewKey("0")) == nil {
			t.Fatalf("an entry in use was dropped for entry %d", i)
		}
		if entries, _ := os.ReadDir(c.dir); int64((len(entries)-1)*len(data)) > c.limit {
			t.Fatalf("there are %d entries", len(entries))
		}
	}
	if _, err := os.Stat(foreign); err != nil || c.Get(NewKey("1")) != nil || c.Get(NewKey("40")) == nil {
		t.Errorf("the wrong files were dropped: %v", err)
	}
}

// Caches share nothing but the folder, so each stands for a process.
func TestConcurrentWriters(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("on Windows, replacing a file that is being read is a miss")
	}
	open(t).Put(NewKey(), []byte{0})
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() {
			c := Open("test")
			for range 50 {
				c.Put(NewKey(), bytes.Repeat([]byte{byte(i)}, 1+i*10_000))
				if got := c.Get(NewKey()); got == nil || !bytes.Equal(got, bytes.Repeat(got[:1], 1+int(got[0])*10_000)) {
					t.Errorf("got %d bytes that no one wrote", len(got))
				}
			}
		})
	}
	all.Wait()
}
