package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/lang"
)

// chunkFlags are the flags that run a program on chunks of its inputs.
type chunkFlags struct {
	on     bool
	split  []string // NAME or NAME:AXIS
	config lang.StreamConfig
}

func (f *chunkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("chunk", "run on `N|auto` rows at a time, so that .npy and safetensors files need not fit in memory", f.setSize)
	flags.Func("split", "with --chunk: cut only the inputs in this `LIST` of NAME or NAME:AXIS (default: every array, on axis 0)", f.addSplit)
	flags.Func("chunk-mode", "with --chunk: the `MODE` that joins the chunks' results: concat (default), sum or mean", f.setMode)
}

func (f *chunkFlags) setSize(text string) error {
	n, err := strconv.Atoi(text)
	if text != "auto" && (err != nil || n < 1) {
		return fmt.Errorf("it must be auto, or a number of rows from 1 to %d", math.MaxInt)
	}
	f.on, f.config.ChunkSize = true, n
	return nil
}

const splitSyntax = "it must be names with commas between, each with an axis or without, as in x,y:1"

// addSplit reads a list as --shard does, so a name that has a comma goes in double quotes.
func (f *chunkFlags) addSplit(list string) error {
	items, err := csv.NewReader(strings.NewReader(list)).Read()
	if err != nil {
		return errors.New(splitSyntax)
	}
	f.split = append(f.split, items...)
	return nil
}

// setAxes needs the job's names, since a model's may have colons, as input:0 does.
func (f *chunkFlags) setAxes(j job) error {
	for _, name := range f.split {
		axis := 0
		if !j.Reads(name) {
			name = strings.TrimSpace(name)
		}
		if i := strings.LastIndexByte(name, ':'); i >= 0 && !j.Reads(name) {
			var err error
			if axis, err = strconv.Atoi(name[i+1:]); err != nil {
				return misusef("--split: %s", splitSyntax)
			}
			name = name[:i]
		}
		if !j.Reads(name) {
			return misusef("--split: the %s has no input %q", j.noun(), name)
		} else if _, twice := f.config.Axes[name]; twice {
			return misusef("--split: %s is named twice", name)
		} else if f.config.Axes == nil {
			f.config.Axes = make(map[string]int)
		}
		f.config.Axes[name] = axis
	}
	return nil
}

func (f *chunkFlags) setMode(text string) error {
	mode, ok := map[string]weft.SplitMode{"concat": weft.SplitConcat, "sum": weft.SplitSum, "mean": weft.SplitMean}[text]
	if !ok {
		return errors.New("it must be concat, sum or mean")
	}
	f.config.Mode = mode
	return nil
}

func (f *chunkFlags) check(cmd *cobra.Command, j job, given inputs) error {
	for _, flag := range []string{"split", "chunk-mode"} {
		if !f.on && cmd.Flags().Changed(flag) {
			return misusef("--%s needs --chunk", flag)
		}
	}
	for _, flag := range []string{"devices", "explain"} {
		if f.on && cmd.Flags().Changed(flag) {
			return misusef("give --chunk or --%s, not both", flag)
		}
	}
	if mpi, _ := cmd.Flags().GetBool("mpi"); mpi && f.on {
		return misusef("give --chunk or --mpi, not both")
	}
	if err := f.setAxes(j); err != nil {
		return err
	}
	for _, in := range given {
		if _, named := f.config.Axes[in.name]; named && in.number != nil {
			return misusef("--split: input %s is a number", in.name)
		}
	}
	return nil
}

// runInChunks leaves in their files the inputs that can stay there, and the result too.
func (c *runCommand) runInChunks(rt *weft.Runtime, j job, given inputs) error {
	var sink *arrayio.Sink
	if c.output.path != "" && !c.output.json && c.chunk.config.Mode == weft.SplitConcat {
		var err error
		if sink, err = arrayio.NewSink(c.output.path); err != nil && !errors.Is(err, weft.ErrUnsupported) {
			return err
		}
	}
	if sink == nil {
		results, err := c.stream(rt, j, given)
		if err != nil {
			return err
		}
		return c.output.write(c.Context(), c.OutOrStdout(), c.ErrOrStderr(), results)
	}
	defer sink.Close()
	results, err := c.stream(rt, j, given, sink)
	if err != nil {
		return err
	}
	// Only now is it known whether a last expression was a tuple.
	if err := c.output.check(namesOf(results)); err != nil {
		return err
	}
	return sink.Commit()
}

// stream returns the results once all are ready. It closes the inputs, one of
// which the output may be about to replace.
func (c *runCommand) stream(rt *weft.Runtime, j job, given inputs, sinks ...weft.Sink) ([]lang.Result, error) {
	l := newLoader(c.Context(), c.ErrOrStderr(), c.reading)
	defer l.close()
	l.lazy = true
	values, err := j.load(l, rt, given)
	if err != nil {
		return nil, err
	}
	bar, config := newProgress(c.ErrOrStderr(), "rows"), c.chunk.config
	defer bar.clear()
	config.Progress = func(done, total int) { bar.update(int64(done), int64(total)) }
	results, err := j.stream(c, rt, values, config, sinks)
	for i := len(sinks); i < len(results) && err == nil; i++ {
		err = results[i].Array.Wait(c.Context())
	}
	return results, err
}
