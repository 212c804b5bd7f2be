package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/run/tune"
)

func newTuneCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "tune",
		Short: "Work with the files of weft run --tune",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return misusef("weft tune needs a command: show") },
	}
	c.AddCommand(&cobra.Command{
		Use:   "show FILE",
		Short: "List each kernel's default and tuned time",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := tune.Read(args[0])
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), tuningTable(file))
			}
			return err
		},
	})
	return c
}

// tuningTable has a line for the file, and then the records under a heading for their device.
func tuningTable(file *tune.File) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	cell := func(text string) string { return printable(shorten(text)) }
	fmt.Fprint(w, counted(len(file.Records), "record"))
	if file.Key != "" {
		fmt.Fprint(w, " under the key ", cell(file.Key))
	}
	fmt.Fprintln(w)
	var last string
	for _, r := range file.Records {
		if heading := fmt.Sprintf("%s, %s, generator %s", cell(r.Device), cell(r.Hardware), cell(r.Generator)); heading != last {
			fmt.Fprintf(w, "\n%s\nkernel\truns as\tdefault\ttuned\tgain\ttrials\targuments\n", heading)
			last = heading
		}
		gain := "-"
		if r.DefaultSeconds > 0 && r.TunedSeconds > 0 {
			gain = fmt.Sprintf("%.2f×", r.DefaultSeconds/r.TunedSeconds)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n",
			cell(r.Kernel), cell(r.Implementation), launchTime(r.DefaultSeconds), launchTime(r.TunedSeconds), gain, r.Trials, cell(r.Arguments))
	}
	w.Flush()
	return text.String()
}

// launchTime gives three digits.
func launchTime(seconds float64) string {
	unit := time.Second
	for unit > time.Nanosecond && seconds < 0.9995*unit.Seconds() {
		unit /= 1000
	}
	return fmt.Sprintf("%.3g %s", seconds/unit.Seconds(), strings.TrimPrefix(unit.String(), "1"))
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
