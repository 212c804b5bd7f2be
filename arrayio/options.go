package arrayio

import (
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/csv"
)

// Option configures a load or a save. One that does not apply, such as a CSV
// option to a .npy file, is ignored, so that one list can serve many files.
type Option func(*config)

type config struct {
	format   Format
	progress func(done, total int64)
	metadata map[string]string
	deflate  bool
	float8   weft.DType
	csv      csv.Options
}

func newConfig(opts []Option) *config {
	c := new(config)
	for _, apply := range opts {
		if apply != nil {
			apply(c)
		}
	}
	return c
}

// formatOf returns the format that was set, or else the one that path names.
func (c *config) formatOf(path string) (Format, error) {
	if c.format != 0 {
		return c.format, nil
	}
	return FormatOf(path)
}

// WithFormat makes the functions on paths take f for the format, whatever the path's
// extension.
func WithFormat(f Format) Option { return func(c *config) { c.format = f } }

// WithProgress has report called every few megabytes or sooner, by one goroutine
// at a time for each load or save. In reading it counts bytes of the file, or of
// the members being loaded, and total is -1 for a stream of unknown length. In
// writing it counts bytes of the arrays.
func WithProgress(report func(done, total int64)) Option {
	return func(c *config) { c.progress = report }
}

// WithMetadata saves text beside the arrays of a safetensors file. Saving it in
// another format is an error, since it would be lost.
func WithMetadata(metadata map[string]string) Option {
	metadata = maps.Clone(metadata)
	return func(c *config) { c.metadata = metadata }
}

// WithCompression deflates the members of a .npz file, as numpy.savez_compressed does.
func WithCompression() Option { return func(c *config) { c.deflate = true } }

// WithFloat8 loads the 8-bit floats of a safetensors file as t, which must be a float
// type. Without it they are refused, since weft has no such type and they grow to at
// least twice their size. No value is rounded, so [weft.Float16] is refused for E8M0.
// Scale factors that the file holds beside them are not applied.
func WithFloat8(t weft.DType) Option { return func(c *config) { c.float8 = t } }

// WithDelimiter sets the ASCII character between the cells of a CSV or TSV file,
// for reading or writing. A space reads any run of spaces and tabs.
func WithDelimiter(r rune) Option { return func(c *config) { c.csv.Delimiter = r } }

// WithDecimal sets the decimal mark of a CSV or TSV file to '.' or ','. In reading,
// the other may then separate thousands. In writing CSV, a decimal comma makes the
// delimiter a semicolon.
func WithDecimal(r rune) Option { return func(c *config) { c.csv.Decimal = r } }

// WithHeader says whether a CSV or TSV file has a row of column names. If it has
// not, no row is taken for a title either.
func WithHeader(present bool) Option { return func(c *config) { c.csv.Header = &present } }

// WithSkipRows ignores the first n lines of a CSV or TSV file.
func WithSkipRows(n int) Option { return func(c *config) { c.csv.SkipRows = n } }

// WithMaxRows reads at most n rows of data from a CSV or TSV file and ignores what
// follows, such as totals and notes. The default, 0, reads all.
func WithMaxRows(n int) Option { return func(c *config) { c.csv.MaxRows = n } }

// WithColumns reads only the given columns of a CSV or TSV file, in the given
// order. The others may hold any text. Each is a string, which is a name in the
// header, or an int, which counts from 0 or, if negative, from the end. An int
// that is no column's index, such as a year, is looked for among the names.
func WithColumns(columns ...any) Option {
	columns = slices.Clone(columns)
	return func(c *config) { c.csv.Columns = columns }
}
