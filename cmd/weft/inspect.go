package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

// inspectCommand is weft inspect, with its flags.
type inspectCommand struct {
	*cobra.Command
	json    bool
	reading readFlags
}

// contents is what weft inspect finds in a file.
type contents struct {
	format   arrayio.Format
	metadata map[string]string
	members  []memberReport
}

// memberReport has statistics unless it has an error.
type memberReport struct {
	arrayio.Member
	statistics
}

func newInspectCommand() *cobra.Command {
	c := &inspectCommand{Command: &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe the arrays in a file, or an ONNX model",
		Long: `Show the name, dtype, shape and summary statistics of each array in a .npy, .npz,
safetensors, CSV or TSV file, or in the shards of a safetensors index, and the
metadata. NaNs are counted, and left out of the other statistics. For complex
numbers, min and max are those of the magnitudes.

For a file that ends with .onnx, show the model's inputs, outputs, opsets, ops and
metadata, and all that weft lacks to run it. Its weights are not loaded.`,
		Args: cobra.ExactArgs(1),
	}}
	c.RunE = func(_ *cobra.Command, args []string) error { return c.run(args[0]) }
	c.Flags().SortFlags = false
	c.Flags().BoolVar(&c.json, "json", false, "print the description as JSON")
	c.reading.add(c.Command)
	return c.Command
}

func (c *inspectCommand) run(path string) (err error) {
	if isModel(path) {
		return c.runOnModel(path)
	}
	rt, err := openRuntime(c.Command, "cpu")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	found, err := c.read(rt, path)
	if err != nil {
		return err
	}
	if c.json {
		err = found.writeJSON(c.OutOrStdout())
	} else {
		err = printText(c.OutOrStdout(), found.table())
	}
	failures := []error{err}
	for _, m := range found.members {
		if m.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", path, m.Err))
		}
	}
	return errors.Join(failures...)
}

// read goes on past a member that fails, since the others are still worth seeing.
func (c *inspectCommand) read(rt *weft.Runtime, path string) (contents, error) {
	bar := newProgress(c.ErrOrStderr(), path).inBytes()
	defer bar.clear()
	report := bar.update
	f, err := arrayio.Open(c.Context(), path, append(c.reading, arrayio.WithProgress(func(done, total int64) { report(done, total) }))...)
	if err != nil {
		return contents{}, err
	}
	defer f.Close()

	found := contents{format: f.Format(), metadata: f.Metadata()}
	members, summarizer := f.Members(), newSummarizer(rt)
	var before, all int64
	for _, m := range members {
		all += bytesOf(m)
	}
	for _, m := range members {
		if found.format.IsArchive() { // one bar for the file, and not one for each member
			report = func(done, total int64) {
				if total == bytesOf(m) {
					done, total = before+done, all
				}
				bar.update(done, total)
			}
		}
		r, err := inspectMember(c.Context(), rt, f, m, summarizer)
		if err != nil && (!found.format.IsArchive() || c.Context().Err() != nil) {
			return contents{}, err
		}
		if inFile, ok := errors.AsType[*fs.PathError](err); ok {
			err = inFile.Err
		}
		r.Err, before = err, before+bytesOf(m)
		found.members = append(found.members, r)
	}
	return found, nil
}

// inspectMember has m in memory only while it runs.
func inspectMember(ctx context.Context, rt *weft.Runtime, f *arrayio.File, m arrayio.Member, s summarizer) (memberReport, error) {
	const mostCached = 64 << 20
	if pool := rt.DefaultDevice().Allocator(); pool.Stats().Cached > mostCached {
		pool.ClearCache()
	}
	x, err := f.Load(ctx, rt, m.Name)
	if err != nil {
		return memberReport{Member: m}, err
	}
	defer x.Free()
	m.Shape = x.Shape() // a table's is known only now
	stats, err := s.summarize(ctx, x)
	return memberReport{m, stats}, err
}

// bytesOf returns the memory that m takes, or 0 if that is unknown.
func bytesOf(m arrayio.Member) int64 {
	if m.Shape == nil || m.DType == 0 {
		return 0
	}
	size := int64(m.DType.Size())
	for _, n := range m.Shape {
		size *= int64(n)
	}
	return size
}
