package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/lang"
)

// output is where results go: to a file, to standard output as JSON, to both, or
// else to standard output as text.
type output struct {
	path string
	json bool

	isModel bool
	classes classes
}

// check reports why results with these names could not be saved, if it can tell already.
func (o output) check(names []string) error {
	if o.path == "" {
		return nil
	}
	format, err := arrayio.FormatOf(o.path)
	if err != nil {
		return misuse{err}
	}
	if len(names) != 1 && !format.IsArchive() && o.isModel {
		return misusef("the model has the outputs %q, but a .%v file holds one; use .npz or .safetensors, or choose one with --result", names, format)
	} else if len(names) != 1 && !format.IsArchive() {
		return misusef("the program has %d results, but a .%v file holds one; use .npz or .safetensors", len(names), format)
	}
	seen := make(map[string]bool)
	for _, name := range names {
		if seen[name] {
			return misusef("two results are named %s, but each member of a .%v file needs its own name", name, format)
		}
		seen[name] = true
	}
	if info, err := os.Stat(o.path); err == nil && info.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder", o.path)
	}
	// A trailing dot makes this fail for a file, as for a folder that is missing.
	folder, _ := filepath.Split(o.path)
	if _, err := os.Stat(folder + "."); err != nil {
		return fmt.Errorf("cannot write %s: folder %s: %w", o.path, folder, errors.Unwrap(err))
	}
	return nil
}

// write saves the file last, so that no failure leaves one behind.
func (o output) write(ctx context.Context, stdout, stderr io.Writer, results []lang.Result) error {
	arrays := make(map[string]*weft.Array)
	for _, r := range results {
		arrays[r.Name] = r.Array
	}
	err := o.check(namesOf(results))
	switch {
	case err != nil:
	case o.json:
		err = writeJSON(ctx, stdout, results, o.classes)
	case o.path == "":
		err = writeText(stdout, results, o.classes)
	}
	if err != nil || o.path == "" {
		return err
	}
	bar := newProgress(stderr, o.path).inBytes()
	defer bar.clear()
	return arrayio.SaveAll(ctx, o.path, arrays, arrayio.WithProgress(bar.update))
}

func namesOf(results []lang.Result) (names []string) {
	for _, r := range results {
		names = append(names, r.Name)
	}
	return names
}

// writeText prints a single result bare, and each of several after its name.
func writeText(w io.Writer, results []lang.Result, classes classes) error {
	for _, r := range results {
		text, err := classes.text(r)
		switch {
		case err != nil:
			return err
		case len(results) == 1:
		case strings.Contains(text, "\n"):
			text = printable(r.Name) + " =\n" + text
		default:
			text = printable(r.Name) + " = " + text
		}
		if _, err := fmt.Fprintln(w, text); err != nil {
			return err
		}
	}
	return nil
}
