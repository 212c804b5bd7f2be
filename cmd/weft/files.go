package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/lang"
)

// loader loads a run's inputs. It opens each file once, however many inputs it
// gives, so that a pipe can give several and the memory limit sees them together.
type loader struct {
	ctx    context.Context
	stderr io.Writer
	opts   []arrayio.Option
	files  map[string]*inputFile
	lazy   bool // whether an input that can be read in chunks stays in its file
}

func newLoader(ctx context.Context, stderr io.Writer, opts []arrayio.Option) *loader {
	return &loader{ctx: ctx, stderr: stderr, opts: opts, files: make(map[string]*inputFile)}
}

func (l *loader) close() {
	for _, f := range l.files {
		f.Close()
	}
}

// inputFile is an open file with its progress bar.
type inputFile struct {
	*arrayio.File
	progress *progress
}

func openInput(ctx context.Context, stderr io.Writer, path string, opts []arrayio.Option) (*inputFile, error) {
	bar := newProgress(stderr, path).inBytes()
	f, err := arrayio.Open(ctx, path, append(slices.Clip(opts), arrayio.WithProgress(bar.update))...)
	return &inputFile{f, bar}, err
}

func (l *loader) open(path string) (*inputFile, error) {
	if l.files[path] == nil {
		f, err := openInput(l.ctx, l.stderr, path, l.opts)
		if err != nil {
			return nil, err
		}
		l.files[path] = f
	}
	return l.files[path], nil
}

// load returns the values of those inputs that the job reads.
func (l *loader) load(rt *weft.Runtime, j job, all inputs) (lang.Inputs, error) {
	all, err := l.expandArchives(rt, j, all)
	if err == nil {
		err = j.Check(all.names()...)
	}
	if err != nil {
		return nil, err
	}
	values, byPath := make(lang.Inputs), make(map[string]inputs)
	var paths []string // in order of first use
	for _, in := range all {
		switch {
		case !j.Reads(in.name):
			rt.Logger().WarnContext(l.ctx, "the program does not use input "+in.name)
		case in.number != nil:
			values[in.name] = in.number
		default:
			if byPath[in.path] == nil {
				paths = append(paths, in.path)
			}
			byPath[in.path] = append(byPath[in.path], in)
		}
	}
	for _, path := range paths {
		if err := l.loadFile(rt, path, byPath[path], values); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// expandArchives replaces each bare archive with those of its members that the
// job reads and that no argument names.
func (l *loader) expandArchives(rt *weft.Runtime, j job, all inputs) (inputs, error) {
	named := slices.DeleteFunc(slices.Clone(all), input.isArchive)
	isNamed := make(map[string]bool)
	for _, in := range named {
		isNamed[in.name] = true
	}
	var members inputs
	archiveOf := make(map[string]string) // for each of those
	for _, archive := range all {
		if !archive.isArchive() {
			continue
		}
		f, err := l.open(archive.path)
		if err != nil {
			return nil, err
		}
		if !f.Format().IsArchive() {
			return nil, notAnInput(archive.path)
		}
		before := len(members)
		for _, m := range f.Members() {
			if !j.Reads(m.Name) || isNamed[m.Name] {
				continue
			}
			if other, taken := archiveOf[m.Name]; taken {
				return nil, misusef("%s is in both %s and %s; choose one with %[1]s=FILE#%[1]s", printable(m.Name), other, archive.path)
			}
			archiveOf[m.Name] = archive.path
			members = append(members, input{name: m.Name, path: archive.path, member: &m.Name})
		}
		if len(members) == before {
			rt.Logger().WarnContext(l.ctx, "the "+j.noun()+" uses no member of "+archive.path+"; weft inspect lists them, and NAME=FILE#MEMBER renames one")
		}
	}
	return append(named, members...), nil
}

// loadFile sets the value of each of the inputs, which all come from path.
func (l *loader) loadFile(rt *weft.Runtime, path string, all inputs, values lang.Inputs) error {
	f, err := l.open(path)
	if err != nil {
		return err
	}
	defer f.progress.clear()
	var names, members []string
	for _, in := range all {
		member, err := in.memberIn(f.File)
		if err != nil {
			return err
		}
		if l.lazy {
			if source, err := f.Source(member); err == nil { // if not, a load says what is wrong
				values[in.name] = source
				continue
			}
		}
		names, members = append(names, in.name), append(members, member)
	}
	if names == nil {
		return nil
	}
	arrays, err := f.LoadAll(l.ctx, rt, members...)
	if l.lazy && errors.Is(err, weft.ErrOutOfMemory) {
		return fmt.Errorf("%w; only plain .npy and safetensors files are read in chunks", err)
	}
	for i, name := range names {
		values[name] = arrays[members[i]]
	}
	return err
}

// memberIn returns the name of the member that in stands for.
func (in input) memberIn(f *arrayio.File) (string, error) {
	if in.member != nil && !f.Format().IsArchive() {
		return "", fmt.Errorf("input %s: %s is a .%v file, which has no members to choose with #", in.name, in.path, f.Format())
	} else if in.member != nil {
		return *in.member, nil
	}
	switch members := f.Members(); len(members) {
	case 0:
		return "", fmt.Errorf("input %s: %s holds no arrays", in.name, in.path)
	case 1:
		return members[0].Name, nil
	default:
		return "", fmt.Errorf("input %s: %s holds %d arrays; choose one, as in %[1]s=%[2]s#%[4]s", in.name, in.path, len(members), printable(members[0].Name))
	}
}

// cutMember splits FILE#MEMBER. Either part may have a # of its own, so the file
// is the whole text if that exists, or else the shortest start of it that does.
func cutMember(text string) (path string, member *string) {
	if !exists(text) {
		for i, c := range text {
			if c == '#' && exists(text[:i]) {
				return text[:i], new(text[i+1:])
			}
		}
	}
	return text, nil
}

// exists leaves any trouble but absence for the load to report.
func exists(path string) bool {
	_, err := os.Stat(path)
	if err != nil && strings.Contains(path, "#") { // such as a name that is too long
		return false
	}
	return !errors.Is(err, fs.ErrNotExist) || path == "/dev/stdin" // arrayio knows that name on every system
}
