package profile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weft/weft/internal/sys/atomicfile"
	"github.com/weft/weft/internal/sys/fault"
)

// The files of a profile.
const (
	TraceFile   = "trace.json"
	PprofFile   = "profile.pb.gz"
	SummaryFile = "summary.txt"
)

// Prepare makes dir, and checks that a profile could be saved there. It returns
// the absolute path, which a change of the working directory does not affect.
func Prepare(dir string) (string, error) {
	if dir == "" {
		return "", fault.New(fault.Argument, "the name of the profile's folder is empty")
	}
	if err := probe(dir); err != nil {
		return "", fmt.Errorf("cannot save a profile in %s: %w", dir, err)
	}
	return filepath.Abs(dir)
}

func probe(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, name := range []string{TraceFile, PprofFile, SummaryFile} {
		path := filepath.Join(dir, name)
		if old, err := os.Stat(path); err == nil && old.Mode()&fs.ModeNamedPipe != 0 {
			continue // opening it would block, and closing it would end its reader's input
		}
		// A write that fails goes through every check, and leaves the folder as it was.
		if err := atomicfile.Write(path, func(io.Writer) error { return errProbed }); !errors.Is(err, errProbed) {
			return err
		}
	}
	return nil
}

var errProbed = errors.New("the file could be written")

// Save ends the recording and writes the files into dir, as many as it can.
func (r *Recorder) Save(dir string) error {
	r.stop()
	if err := os.MkdirAll(dir, 0o777); err != nil { // it may have been removed since Prepare
		return err
	}
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, SummaryFile), r.writeSummary),
		atomicfile.Write(filepath.Join(dir, PprofFile), r.writePprof),
		atomicfile.Write(filepath.Join(dir, TraceFile), r.writeTrace),
	)
}

func (r *Recorder) writeSummary(w io.Writer) error {
	_, err := io.WriteString(w, r.Summary())
	return err
}
