package arrayio

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/sys/fault"
)

// Load reads the member with the given name onto rt's default device. If there is
// none, the error is [weft.ErrArgument] and lists those that there are.
func (f *File) Load(ctx context.Context, rt *weft.Runtime, name string) (*weft.Array, error) {
	arrays, err := f.LoadAll(ctx, rt, name)
	return arrays[name], err
}

// LoadAll reads the members with the given names, or all if no name is given, onto
// rt's default device. If one cannot be loaded, or if together they exceed the
// device's memory limit, it fails before it allocates any.
func (f *File) LoadAll(ctx context.Context, rt *weft.Runtime, names ...string) (map[string]*weft.Array, error) {
	chosen, total, err := f.choose(names, stored.MemoryLimit(rt))
	if err != nil {
		return nil, f.failure(err)
	}
	if warning := f.unlisted.Swap(nil); warning != nil {
		logFor(rt, f.path).WarnContext(ctx, *warning)
	}
	if f.isStream() {
		f.stream.Lock()
		defer f.stream.Unlock()
	}
	arrays := make(map[string]*weft.Array, len(chosen))
	var before int64
	for _, i := range chosen {
		m := &f.members[i]
		if arrays[m.Name], err = f.load(ctx, rt, m, f.progressOf(m, before, total)); err != nil {
			for _, x := range arrays {
				x.Free()
			}
			return nil, f.failure(f.inMember(m, err))
		}
		before += m.size()
	}
	return arrays, nil
}

// choose returns the indices of the named members, in order, and their total size.
func (f *File) choose(names []string, limit int64) (chosen []int, total int64, err error) {
	if err := f.check(); err != nil {
		return nil, 0, err
	}
	for _, name := range names {
		i, err := f.find(name)
		if err != nil {
			return nil, 0, err
		}
		chosen = append(chosen, i)
	}
	for i := 0; len(names) == 0 && i < len(f.members); i++ {
		chosen = append(chosen, i)
	}
	slices.Sort(chosen)
	chosen = slices.Compact(chosen)
	for _, i := range chosen {
		m := &f.members[i]
		if m.Err != nil {
			return nil, 0, f.inMember(m, m.Err)
		}
		if size := m.size(); size > limit {
			return nil, 0, f.inMember(m, fault.New(fault.OutOfMemory, "out of memory: it needs %s, over the limit of %s", fault.Bytes(size), fault.Bytes(limit)))
		}
		total += m.size()
	}
	if total > limit {
		return nil, 0, fault.New(fault.OutOfMemory, "out of memory: %d members need %s together, over the limit of %s", len(chosen), fault.Bytes(total), fault.Bytes(limit))
	}
	return chosen, total, nil
}

func (f *File) find(name string) (index int, err error) {
	i, found := f.byName[name]
	if !found {
		return 0, fault.New(fault.Argument, "no member is named %q; it holds %s", name, f.contents())
	}
	return i, nil
}

// load may return an array with its error, for the caller to free.
func (f *File) load(ctx context.Context, rt *weft.Runtime, m *member, progress func(done, total int64)) (*weft.Array, error) {
	if m.zipped != nil {
		return m.zipped.Read(ctx, rt, progress)
	}
	if m.shard != nil {
		return m.shard.read(ctx, rt, m.array.Whole(), progress)
	}
	size := int64(-1) // text has none, and .npy may have more arrays to warn of
	if f.format == Safetensors {
		size = m.array.Bytes()
	}
	src, err := f.src.Part(ctx, m.array.Offset, size)
	if err != nil {
		return nil, err
	}
	src.Watch(progress)
	if f.format == CSV || f.format == TSV {
		return readText(ctx, rt, src, f.format, f.config, logFor(rt, f.path))
	}
	x, err := m.array.Read(rt, src)
	if err != nil || m != &f.members[len(f.members)-1] {
		return x, err
	}
	more, err := src.Finish()
	if more {
		logFor(rt, f.path).WarnContext(ctx, "more data follows the array, and was ignored")
	}
	return x, err
}

// progressOf returns what to tell of a member's progress, given the bytes of
// those before it. A stream or a single array counts for itself.
func (f *File) progressOf(m *member, before, total int64) func(done, total int64) {
	report := f.config.progress
	if report == nil || f.isStream() || !f.format.IsArchive() {
		return report
	}
	return func(done, _ int64) { report(before+done*m.array.Growth(), total) }
}

// loadOnly loads the member of a file that must have exactly one.
func (f *File) loadOnly(ctx context.Context, rt *weft.Runtime) (*weft.Array, error) {
	if len(f.members) != 1 {
		return nil, f.failure(fault.New(fault.Argument, "one array is wanted, but it holds %s", f.contents()))
	}
	return f.Load(ctx, rt, f.members[0].Name)
}

// contents lists the members for a message.
func (f *File) contents() string {
	const most = 12
	var names []string
	for _, m := range f.members[:min(len(f.members), most)] {
		names = append(names, fmt.Sprintf("%.80q", m.Name))
	}
	switch more := len(f.members) - most; {
	case len(names) == 0:
		return "none"
	case more > 0:
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

func (f *File) inMember(m *member, err error) error {
	if !f.format.IsArchive() {
		return err
	}
	if m.shard != nil {
		err = fmt.Errorf("shard %.200q: %w", m.shard.name, causeIn(m.shard.path, err))
	}
	return fmt.Errorf("member %.80q: %w", m.Name, cause(err))
}

func (f *File) failure(err error) error {
	if f.path == "" {
		return cause(err)
	}
	return inFile("load", f.path, err)
}

func logFor(rt *weft.Runtime, path string) *slog.Logger {
	if path == "" {
		return rt.Logger()
	}
	return rt.Logger().With("file", path)
}
