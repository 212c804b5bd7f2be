package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

// readFlags collects the options for reading files. The flags have the names by
// which arrayio's errors recommend them.
type readFlags []arrayio.Option

func (f *readFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("columns", "CSV inputs: read only this `LIST` of names, or of numbers from 0", option(f, parseColumns, withColumns))
	flags.Func("delimiter", "CSV inputs: the `CHAR` between cells, or \"tab\"", option(f, parseDelimiter, arrayio.WithDelimiter))
	flags.Func("decimal", "CSV inputs: the decimal `MARK`, . or ,", option(f, parseDecimal, arrayio.WithDecimal))
	flags.BoolFunc("header", "CSV inputs: a row names the columns; --header=false if none does", option(f, parseTruth, arrayio.WithHeader))
	flags.Func("skip-rows", "CSV inputs: ignore the first `N` lines", option(f, parseCount, arrayio.WithSkipRows))
	flags.Func("max-rows", "CSV inputs: read at most `N` rows", option(f, parseCount, arrayio.WithMaxRows))
	flags.Func("float8", "safetensors inputs: widen 8-bit floats exactly to this `DTYPE`, such as float32", option(f, parseFloatType, arrayio.WithFloat8))
}

// option returns the handler of a flag, which parses its text and adds an option to f.
func option[T any](f *readFlags, parse func(string) (T, error), with func(T) arrayio.Option) func(string) error {
	return func(text string) error {
		v, err := parse(text)
		*f = append(*f, with(v))
		return err
	}
}

func withColumns(columns []any) arrayio.Option { return arrayio.WithColumns(columns...) }

// quotedNumber is how a list of columns gives a name that would otherwise be an index.
var quotedNumber = regexp.MustCompile(`^"([+-]?\d+)"$`)

func parseColumns(text string) (columns []any, err error) {
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if i, err := strconv.Atoi(name); err == nil {
			columns = append(columns, i)
		} else if quoted := quotedNumber.FindStringSubmatch(name); quoted != nil {
			columns = append(columns, quoted[1])
		} else if name != "" {
			columns = append(columns, name)
		} else {
			return nil, errors.New("a column is missing from the list")
		}
	}
	return columns, nil
}

func parseDelimiter(text string) (rune, error) {
	if text == "tab" || text == `\t` {
		return '\t', nil
	}
	if len(text) != 1 {
		return 0, errors.New(`it must be one ASCII character, or "tab"`)
	}
	return rune(text[0]), nil
}

func parseDecimal(text string) (rune, error) {
	if text != "." && text != "," {
		return 0, errors.New("it must be a point or a comma")
	}
	return rune(text[0]), nil
}

func parseTruth(text string) (bool, error) {
	truth, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("it must be true or false")
	}
	return truth, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, errors.New("it must be a whole number, and not negative")
	}
	return n, nil
}

func parseFloatType(text string) (weft.DType, error) {
	t, err := weft.ParseDType(text)
	if err != nil || !t.IsFloat() {
		return 0, errors.New("it must be float16, bfloat16, float32 or float64")
	}
	return t, nil
}
