package main

import (
	"errors"
	"io/fs"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/run/tune"
)

// startTuning has rt use and add to the records in the file of --tune, under
// whatever key that has. Stop saves them, and reports on standard error.
func (c *runCommand) startTuning(rt *weft.Runtime) (stop func() error, err error) {
	config := weft.TuneConfig{Path: c.tune}
	if file, err := tune.Read(c.tune); err == nil {
		config.Key = file.Key
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var faster int
	var bar *progress // searches take turns, so only one goroutine has it
	config.Progress = func(p weft.TuneProgress) {
		if bar == nil {
			bar = newProgress(c.ErrOrStderr(), "")
		}
		if bar.label = printable(p.Kernel) + ": tuning trial"; !p.Done {
			bar.update(int64(p.Trials), -1)
			return
		}
		if bar.clear(); p.Best < p.Default && c.Context().Err() == nil {
			faster++
		}
	}
	tuner, err := rt.Optimize(config)
	if err != nil {
		return nil, err
	}
	return func() error {
		if err := tuner.Close(); err != nil {
			return err
		}
		c.PrintErrf("Tuned %s, %d to be faster; %s has %s.\n", counted(tuner.Searches(), "kernel"), faster, c.tune, counted(tuner.Len(), "record"))
		return nil
	}, nil
}
