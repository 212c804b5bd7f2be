// Package onnx runs trained models that are stored in the ONNX format.
//
// [Load] turns a model into a function of weft's own ops. So it fuses, runs on any device, and can be tuned and
// profiled like any compiled function. [Model.Call] runs it by itself. [Model.Apply] makes it part of a
// function of yours, under [weft.JIT], [weft.Grad] or [weft.PMap].
//
// A model's file is untrusted. One that is malformed gives an error, and so does one that needs anything
// which weft lacks: see [Inspect]. The docs list the ops, and the limits.
package onnx

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/operators"
)

// The packages under internal do the work: format decodes a file, operators has a row for each op, and convert
// takes a graph through that table. This one may import those, the root and anything below it.

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// defaultMaxTraces is lower than a compiled function's, since the trace of a model can take megabytes.
const defaultMaxTraces = 64

type config struct {
	maxTraces    int
	progress     func(done, total int64)
	ignoresNames bool
}

// Option configures [Load] and [Read].
type Option func(*config)

// WithProgress has f told how many bytes of the weights have been read, and how many there are.
// Calls of f do not overlap, but may come from any goroutine.
func WithProgress(f func(done, total int64)) Option { return func(c *config) { c.progress = f } }

// WithMaxTraces sets for how many sets of input shapes a model stays compiled. The default is 64.
func WithMaxTraces(n int) Option { return func(c *config) { c.maxTraces = n } }

// WithoutLengthNames accepts inputs whose lengths differ although the model gives them one name.
// It is for a model that was exported with wrong names.
func WithoutLengthNames() Option { return func(c *config) { c.ignoresNames = true } }

// Load reads the model at a path, and puts its weights on rt's device. Any external data must be in the
// model's folder, or below it. The model is compiled when it is called.
//
// If weft lacks any of the model's ops, the error lists them all, and matches [weft.ErrUnsupported].
func Load(ctx context.Context, rt *weft.Runtime, path string, opts ...Option) (m *Model, err error) {
	err = withFile(ctx, path, func(file *format.Model) (err error) {
		m, err = load(ctx, rt, file, filepath.Base(path), opts)
		return err
	})
	return m, err
}

// Read is [Load] for a model that is not in a file of its own, such as one from go:embed. It cannot have external data.
// If r is also an [io.ReaderAt] and an [io.Seeker], as a bytes.Reader is, the weights are copied only once.
func Read(ctx context.Context, rt *weft.Runtime, r io.Reader, opts ...Option) (*Model, error) {
	var m *Model
	file, err := decode(ctx, r, nil)
	if err == nil {
		m, err = load(ctx, rt, file, "model", opts)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return m, nil
}

var errNoContext = fault.New(fault.Argument, "the context is nil")

// withFile decodes a model, and keeps its file open for as long as use takes. It adds the path to any error.
func withFile(ctx context.Context, path string, use func(*format.Model) error) error {
	f, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("onnx: %w", err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return fault.New(fault.Argument, "onnx: %s is a folder; name the .onnx file in it", path)
	}
	file, err := decode(ctx, f, format.FolderOf(path))
	if err == nil {
		err = use(file)
	}
	if err != nil {
		return fmt.Errorf("onnx: %s: %w", path, err)
	}
	return nil
}

// decode reads all of a model but its weights, which stay in r if that can seek.
func decode(ctx context.Context, r io.Reader, folder *format.Folder) (*format.Model, error) {
	if ctx == nil {
		return nil, errNoContext
	} else if r == nil {
		return nil, fault.New(fault.Argument, "the reader is nil")
	}
	if file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil { // a pipe has the method, but fails
			end, err := file.Seek(0, io.SeekEnd)
			if err != nil {
				return nil, err
			}
			return format.Decode(ctx, io.NewSectionReader(file, start, end-start), end-start, folder)
		}
	}
	return format.DecodeStream(ctx, r, folder)
}

// load binds a model's nodes, and reads its weights. The name is for errors and profiles.
func load(ctx context.Context, rt *weft.Runtime, file *format.Model, name string, opts []Option) (*Model, error) {
	c := config{maxTraces: defaultMaxTraces}
	for _, apply := range opts {
		if apply != nil {
			apply(&c)
		}
	}
	if c.maxTraces < 1 {
		return nil, fault.New(fault.Argument, "a model must keep at least 1 trace, not %d", c.maxTraces)
	} else if c.progress == nil {
		c.progress = func(_, _ int64) {}
	}
	program, err := convert.Link(ctx, file, operators.Table(), name)
	if err != nil {
		return nil, err
	}
	summary := summarise(file, program)
	if len(summary.Lacks) > 0 {
		return nil, lacksError(summary.Lacks)
	}
	placeholder := weft.FromSlice(rt, []bool{false})
	if err := placeholder.Err(); err != nil {
		return nil, convert.Cause(err)
	} else if err := program.Load(ctx, placeholder.Runtime(), c.progress); err != nil {
		placeholder.Free()
		return nil, err
	}
	return newModel(rt, placeholder, name, program, summary, c)
}
