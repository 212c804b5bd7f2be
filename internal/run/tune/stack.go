package tune

import (
	"maps"
	"slices"
	"sync"
)

// Stack holds a runtime's open tuners. The one that was opened last is active. The stack
// also keeps their contexts, which outlive them. It is safe for concurrent use.
type Stack struct {
	onChange func(*Tuner)

	mu       sync.Mutex
	contexts map[string]*Context
	open     []*Tuner
}

// NewStack returns an empty stack. Whenever the active tuner or the records change, so that
// compiled kernels may be out of date, it calls onChange with the active tuner, or with nil
// if there is none.
func NewStack(onChange func(*Tuner)) *Stack {
	return &Stack{onChange: onChange, contexts: make(map[string]*Context)}
}

// changed is called with the lock held.
func (s *Stack) changed() {
	var latest *Tuner
	if len(s.open) > 0 {
		latest = s.open[len(s.open)-1]
	}
	s.onChange(latest)
}

// Open makes a new tuner the active one. If the stack already has a context with the same
// key as c's, the tuner uses that context, with c's records added to it.
func (s *Stack) Open(c Config) (*Tuner, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.contexts[c.Context.Key]; known != nil {
		if err := known.Add(c.Context.Records()...); err != nil {
			return nil, err
		}
		c.Context = known
	}
	t := newTuner(c)
	s.contexts[c.Context.Key], s.open = c.Context, append(s.open, t)
	s.changed()
	return t, nil
}

// Close ends a tuner, and saves to its file if it has one. It cancels the tuner's
// searches, whose kernels keep their defaults. Closing again has no effect.
func (s *Stack) Close(t *Tuner) error {
	s.mu.Lock()
	i := slices.Index(s.open, t)
	if i >= 0 {
		s.open = slices.Delete(s.open, i, i+1)
		s.changed()
	}
	s.mu.Unlock()
	if t.stop(); i < 0 || t.SaveTo == "" {
		return nil
	}
	return t.Context.Save(t.SaveTo)
}

// Tuners returns the open tuners, the oldest first.
func (s *Stack) Tuners() []*Tuner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.open)
}

// Load adds a file's records to a tuner's context.
func (s *Stack) Load(t *Tuner, path string) error {
	if err := t.Context.Load(path); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed()
	return nil
}

// Keys returns the keys of the contexts, in order.
func (s *Stack) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.contexts))
}

// Clear drops the records under the given keys, or under all keys if none is given. It
// drops their contexts too, except those that an open tuner uses.
func (s *Stack) Clear(keys ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.contexts, func(key string, c *Context) bool {
		if len(keys) > 0 && !slices.Contains(keys, key) {
			return false
		}
		c.Clear()
		return !slices.ContainsFunc(s.open, func(t *Tuner) bool { return t.Context == c })
	})
	s.changed()
}
