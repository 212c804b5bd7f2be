package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/bench"
)

// benchCommand is weft bench, with its flags.
type benchCommand struct {
	*cobra.Command
	json   bool
	device string
	time   time.Duration
	child  bool // this process was started to measure one cold case
	serve  bool // it takes turns with the peers
	timer  bench.Timer
}

func newBenchCommand() *cobra.Command {
	c := &benchCommand{Command: &cobra.Command{
		Use:   "bench [PATTERN]",
		Short: "Time weft on fixed cases",
		Long: `Time the cases whose names match PATTERN, which is globs or groups with commas
between, or all cases. The groups are tiny, core, cliff, train, cnn, pool,
grouped, loop, resnet, mobilenet, attention, narrow, decoder, linalg, fft, pmap
and cold. Each result is checked against float64: the error shown is relative to
its greatest element, or is a residual for a solve or a factorisation, and a
wrong result is a failure.`,
		Example: `  weft bench
  weft bench 'gelu_*,matmul_1024' --json`,
		Args: cobra.MaximumNArgs(1),
	}}
	c.RunE = func(_ *cobra.Command, args []string) error { return c.run(args) }
	flags := c.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.json, "json", false, "print a line of JSON for each case, with times in seconds")
	addDeviceFlag(c.Command, &c.device)
	flags.DurationVar(&c.time, "time", 250*time.Millisecond, "repeat each case for this `DURATION`")
	flags.BoolVar(&c.timer.NoFree, "no-free", false, "leave results to the garbage collector, and give the mean time")
	flags.BoolVar(&c.child, "child", false, "")
	flags.BoolVar(&c.serve, "serve", false, "")
	flags.Lookup("child").Hidden, flags.Lookup("serve").Hidden = true, true
	return c.Command
}

func (c *benchCommand) run(args []string) (err error) {
	pattern := "*"
	if len(args) > 0 {
		pattern = args[0]
	}
	cases, err := bench.Select(pattern)
	if err != nil {
		return misuse{err}
	}
	if c.time < 0 {
		return misusef("--time must not be negative")
	}
	rt, err := openRuntime(c.Command, c.device)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()

	c.timer.Runtime = rt
	switch {
	case c.serve:
		return c.serveTurns()
	case !c.child:
		return c.measureAll(cases)
	}
	result, err := c.timer.Measure(c.Context(), cases[0], c.time)
	if err != nil {
		return err
	}
	return c.printJSON(result)
}

// serveTurns answers each case's name on standard input with a line of JSON.
func (c *benchCommand) serveTurns() error {
	lines := bufio.NewScanner(c.InOrStdin())
	for lines.Scan() {
		cases, err := bench.Select(lines.Text())
		if err != nil {
			return err
		}
		var answer any
		if answer, err = c.measure(cases[0]); err != nil {
			answer = map[string]string{"case": cases[0].Name, "failed": err.Error()}
		}
		if err := json.NewEncoder(c.OutOrStdout()).Encode(answer); err != nil {
			return err
		}
	}
	return lines.Err()
}

// measureAll prints each result as it comes, and goes on past a case that fails.
func (c *benchCommand) measureAll(cases []bench.Case) error {
	show, failures := c.printJSON, 0
	if !c.json {
		show = c.tablePrinter(cases)
	}
	for _, each := range cases {
		result, err := c.measure(each)
		if c.Context().Err() != nil {
			return errInterrupted
		}
		if err != nil {
			report(c.Command, fmt.Errorf("%s: %w", each.Name, err))
			failures++
		} else if err := show(result); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d cases failed", failures, len(cases))
	}
	return nil
}

func (c *benchCommand) measure(each bench.Case) (bench.Result, error) {
	if !each.Cold() {
		return c.timer.Measure(c.Context(), each, c.time)
	}
	self, err := os.Executable()
	if err != nil {
		return bench.Result{}, err
	}
	return each.MeasureIn(exec.CommandContext(c.Context(), self, "bench", each.Name, "--child", "--device="+c.device))
}

func (c *benchCommand) printJSON(r bench.Result) error {
	return json.NewEncoder(c.OutOrStdout()).Encode(r)
}

// tablePrinter returns a function that prints a row, after the heading if it is the first.
func (c *benchCommand) tablePrinter(cases []bench.Case) func(bench.Result) error {
	const row = "%-*s  %8s  %8s  %7s\n"
	width := len(slices.MaxFunc(cases, func(a, b bench.Case) int { return len(a.Name) - len(b.Name) }).Name)
	typical := "median"
	if c.timer.NoFree {
		typical = "mean"
	}
	heading := fmt.Sprintf(row, width, "case", "best", typical, "error")
	return func(r bench.Result) error {
		line := fmt.Sprintf(row, width, r.Case, formatSeconds(r.Best), formatSeconds(cmp.Or(r.Mean, r.Median)), fmt.Sprintf("%.1e", r.Error))
		_, err := fmt.Fprint(c.OutOrStdout(), heading, line)
		heading = ""
		return err
	}
}

// formatSeconds gives a time to three digits, in the unit that suits it.
func formatSeconds(seconds float64) string {
	value, units := seconds*1e9, []string{"ns", "µs", "ms", "s"}
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	if value >= 99.95 {
		return fmt.Sprintf("%.0f %s", value, units[0])
	}
	return fmt.Sprintf("%#.3g %s", value, units[0])
}
