package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
)

// runCommand is weft run, with its flags.
type runCommand struct {
	*cobra.Command
	lines   []string
	results []string
	device  string
	explain bool
	profile string
	tune    string
	seed    uint64
	limit   int64
	chunk   chunkFlags
	reading readFlags
	group   groupFlags
	output  output
	world   world
}

func newRunCommand() *cobra.Command {
	c := &runCommand{world: alone{}, Command: &cobra.Command{
		Use:   "run (PROGRAM | -e TEXT | MODEL.onnx) [NAME=FILE | NAME=FILE#MEMBER | NAME=NUMBER | ARCHIVE]...",
		Short: "Run an array program, or an ONNX model",
		Long: `Run a program that is written as NumPy-style text: assignments, and a last
expression or tuple that is the result. Its inputs are numbers, and arrays from
.npy, .npz, safetensors, CSV and TSV files, which may be gzipped. A bare archive,
or the index of a sharded checkpoint, gives the members that the program uses,
under their own names.

A file that ends with .onnx is a model. Its inputs and results go by the names in
its graph, which weft inspect lists, and each input is converted to the type that
the model takes.`,
		Example: `  weft run examples/digits.weft data=examples/digits.csv.gz
  weft run -e 'mean(x, axis=0) * k' x=table.csv k=0.5 -o means.npy
  weft run model.onnx image=cat.npy -o results.npz`,
	}}
	c.RunE = func(_ *cobra.Command, args []string) error {
		if c.group.mpi {
			return c.runAsRank(args)
		}
		return c.run(args)
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&c.lines, "eval", "e", nil, "run `TEXT` as the program; each further -e adds a line")
	flags.StringVarP(&c.output.path, "output", "o", "", "write to `FILE`: .npy, .csv or .tsv for one result, .npz or .safetensors for any number, and .gz to compress")
	flags.BoolVar(&c.output.json, "json", false, "print the results in full, as JSON")
	flags.StringArrayVar(&c.results, "result", nil, "of a model's outputs, give only the one with this `NAME`; each further --result adds one")
	addDeviceFlag(c.Command, &c.device)
	c.group.add(c.Command)
	flags.Func("memory-limit", "hold at most `SIZE` on each device, such as 256MB or 2GiB", func(text string) (err error) {
		c.limit, err = parseSize(text)
		return err
	})
	c.chunk.add(c.Command)
	flags.Uint64Var(&c.seed, "seed", 0, "seed the random numbers with `N`, so that each run draws the same")
	flags.BoolVar(&c.explain, "explain", false, "describe the kernels and the memory planned")
	flags.StringVar(&c.profile, "profile", "", "save a trace and a pprof profile in `DIR`, and print a summary")
	flags.StringVar(&c.tune, "tune", "", "find the fastest way to launch each kernel, and keep the records in `FILE`")
	c.reading.add(c.Command)
	return c.Command
}

func (c *runCommand) run(args []string) (err error) {
	j, given, err := c.check(args)
	if err != nil {
		return err
	}
	rt, err := c.group.open(c.Command, c.world, c.device, given, weft.WithMemoryLimit(c.limit))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	if c.Flags().Changed("seed") {
		if err := rt.Seed(c.seed); err != nil {
			return err
		}
	}
	if c.profile != "" {
		var profiler *weft.Profiler
		if profiler, err = rt.Profile(c.profile); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, c.saveProfile(profiler)) }()
	}
	if c.tune != "" {
		var stop func() error
		if stop, err = c.startTuning(rt); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}

	if c.chunk.on {
		return c.runInChunks(rt, j, given)
	}
	results, err := c.compute(rt, j, given)
	if err != nil {
		return err
	}
	// Closing first means that nothing is written unless all ranks have succeeded,
	// and that none has to wait for the writing.
	if err := c.world.Close(); err != nil || c.world.Rank() > 0 {
		return err
	}
	return c.output.write(c.Context(), c.OutOrStdout(), c.ErrOrStderr(), results)
}

// check finds every mistake that can be found without loading an array.
func (c *runCommand) check(args []string) (job, inputs, error) {
	path, args, err := c.cutProgram(args)
	if err != nil {
		return nil, nil, err
	}
	if c.Flags().Changed("output") && c.output.path == "" {
		return nil, nil, misusef("-o needs the name of a file")
	}
	if c.Flags().Changed("profile") && c.profile == "" {
		return nil, nil, misusef("--profile needs the name of a folder")
	}
	if c.Flags().Changed("tune") && c.tune == "" {
		return nil, nil, misusef("--tune needs the name of a file")
	}
	if err := c.checkShared(inputs{{path: path}}); err != nil {
		return nil, nil, err
	}
	j, err := c.readJob(path)
	if err != nil {
		return nil, nil, err
	}
	given, err := parseInputs(j, args)
	if err == nil {
		err = c.checkShared(given)
	}
	if err == nil && c.world.Rank() == 0 {
		err = c.output.check(j.Results())
	}
	if err == nil {
		err = c.chunk.check(c.Command, j, given)
	}
	if err == nil {
		err = given.check(j)
	}
	if err == nil {
		err = c.group.check(c.Command, j)
	}
	return j, given, err
}

// cutProgram takes the program's path, unless there is -e, from the arguments.
func (c *runCommand) cutProgram(args []string) (path string, rest []string, err error) {
	if c.lines != nil {
		return "", args, nil
	}
	if len(args) > 0 {
		if _, err := os.Stat(args[0]); err == nil || isModel(args[0]) || !inputPattern.MatchString(args[0]) {
			return args[0], args[1:], nil
		}
	}
	return "", nil, misusef("no program: give its file first, or its text with -e")
}

func (c *runCommand) readJob(path string) (job, error) {
	if isModel(path) {
		m, err := readModel(c.Context(), path, c.results)
		if err == nil {
			c.output.isModel, c.output.classes = true, classesOf(m.outputs)
		}
		return m, err
	} else if c.results != nil {
		return nil, misusef("--result is for a model; a program's last line chooses its results")
	}
	script, err := readProgram(path, c.lines)
	return programJob{script}, err
}

// compute returns the results once all are ready, so that a failure prints none.
func (c *runCommand) compute(rt *weft.Runtime, j job, given inputs) ([]lang.Result, error) {
	l := newLoader(c.Context(), c.ErrOrStderr(), c.reading)
	defer l.close()
	l.lazy = c.group.mpi
	values, err := j.load(l, rt, given)
	if err != nil {
		return nil, err
	}
	results, err := j.call(c, rt, values)
	for i := 0; i < len(results) && err == nil; i++ {
		if x := results[i].Array; x != nil { // rows are joined on rank 0 only
			err = x.Wait(c.Context())
		}
	}
	return results, err
}

// printPlan does nothing without --explain.
func (c *runCommand) printPlan(explain func() (string, error)) error {
	if !c.explain {
		return nil
	}
	plan, err := explain()
	if err != nil {
		return err
	}
	w := c.OutOrStdout()
	if c.output.json { // standard output must hold nothing but the JSON
		w = c.ErrOrStderr()
	}
	_, err = io.WriteString(w, plan)
	return err
}
