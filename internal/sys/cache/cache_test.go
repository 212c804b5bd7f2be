package cache_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weft/weft/internal/sys/cache"
)

func put(t *testing.T, c *cache.Cache[string], key string) {
	if got, err := c.Load(t.Context(), key, func() (string, error) { return "for " + key, nil }); got != "for "+key || err != nil {
		t.Errorf("%s loads as %q, %v", key, got, err)
	}
}

func TestKeepsWhatIsUsed(t *testing.T) {
	c := cache.New[string](3)
	put(t, c, "hot")
	for i := range 50 {
		if got, ok := c.Get([]byte("hot")); got != "for hot" || !ok {
			t.Fatalf("the value in use was dropped after %d others", i)
		}
		if put(t, c, fmt.Sprint(i)); c.Len() != min(i+2, 3) {
			t.Fatalf("%d values are held", c.Len())
		}
	}
	c.Clear()
	if _, ok := c.Get([]byte("hot")); ok || c.Len() != 0 {
		t.Error("a value outlived Clear")
	}
	put(t, c, "again")
}

func TestHeavyValuesTakeMoreRoom(t *testing.T) {
	c := cache.New[string](12).WeighBy(func(value string) int { return len(value) - len("for ") })
	for _, step := range []struct {
		key  string
		held int
	}{{"a", 1}, {"bb", 2}, {"ccc", 3}, {"dddddd", 4}, {"eee", 3}, {"far too heavy to fit", 1}, {"f", 1}, {"g", 2}} {
		if put(t, c, step.key); c.Len() != step.held {
			t.Errorf("after %q, %d values are held, want %d", step.key, c.Len(), step.held)
		}
	}
}

func TestHitsAllocateNothing(t *testing.T) {
	c, key := cache.New[string](1), make([]byte, 100)
	put(t, c, string(key))
	if n := testing.AllocsPerRun(10, func() { c.Get(key) }); n != 0 {
		t.Errorf("a hit allocates %v times", n)
	}
}

// Of the callers that wait for a build, one takes over if it fails or panics.
func TestWaitersShareOneSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, outcomes := cache.New[string](1), make(chan func() (string, error))
		results := make(chan string, 5)
		for range cap(results) {
			go func() {
				result := "panic"
				defer func() { _ = recover(); results <- result }()
				value, err := c.Load(t.Context(), "key", func() (string, error) { return (<-outcomes)() })
				result = fmt.Sprint(value, err)
			}()
		}
		synctest.Wait()

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := c.Load(ctx, "key", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gives %v", err)
		}
		put(t, c, "another key")

		var got []string
		for _, outcome := range []func() (string, error){
			func() (string, error) { return "", errors.New("failure") },
			func() (string, error) { panic("in build") },
			func() (string, error) { return "built", nil },
		} {
			outcomes <- outcome
			got = append(got, <-results)
		}
		if got := fmt.Sprint(append(got, <-results, <-results)); got != "[failure panic built<nil> built<nil> built<nil>]" {
			t.Errorf("the callers got %s", got)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	c := cache.New[string](4)
	var users sync.WaitGroup
	for user := range 8 {
		users.Go(func() {
			for i := range 500 {
				key := fmt.Sprint(i * user % 7)
				if got, ok := c.Get([]byte(key)); ok && got != "for "+key || c.Len() > 4 {
					t.Errorf("%s gives %q among %d values", key, got, c.Len())
				}
				if put(t, c, key); i%100 == user {
					c.Clear()
				}
			}
		})
	}
	users.Wait()
}
