package arrayio_test

import (
	"bytes"
	"encoding/binary"
	stdcsv "encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

type options = []arrayio.Option

func columns(c ...any) options { return options{arrayio.WithColumns(c...)} }

// stated chooses columns of a file that is said to have a header.
func stated(c ...any) options { return append(columns(c...), arrayio.WithHeader(true)) }

func wide(text string, order binary.ByteOrder) string {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(data)
}

func TestCSVForms(t *testing.T) {
	const clean = "[[1.5 -2 1200] [4 0.25 6]]"
	utf32, _ := binary.Append(nil, binary.LittleEndian, []rune("\ufeff1.5,-2,1200\n4,0.25,6\n"))
	for _, c := range []struct {
		name, text string
		opts       options
		want       string // clean if empty
		warning    string // there must be none if empty
	}{
		{name: "plain", text: "1.5,-2,1200\n4,0.25,6\n"},
		{name: "no last line end", text: "1.5,-2,1200\n4,0.25,6"},
		{name: "mixed line ends", text: "a,b,c\r1.5,-2,1200\r\n4,0.25,6\n"},
		{name: "byte order mark", text: "\ufeff1.5,-2,1200\n4,0.25,6\n"},
		{name: "UTF-16", text: wide("\ufeffä\tb\tc\r\n1.5\t-2\t1200\r\n4\t0.25\t6\r\n", binary.LittleEndian)},
		{name: "UTF-16 unmarked", text: wide("1.5,-2,1200\n4,0.25,6\n", binary.BigEndian)},
		{name: "UTF-32", text: string(utf32)},
		{name: "spellings", text: "+15e-1,\u22122,1.2E+3\n4.,.25,006\n"},
		{name: "full width", text: "１．５,－２,１２００\n4,0.25,6\n"},
		{name: "quotes", text: "\"a\",\"b\nb\",\"c\"\"\"\n\"1.5\", \"-2\" ,\"1200\"\n4,\" 0.25 \",6\n"},
		{name: "padding", text: " 1.5 ,\t-2,  1200 \n4, 0.25, 6\n"},
		{name: "semicolons", text: "a;b;c\n1.5;-2;1200\n4;0.25;6\n"},
		{name: "bars", text: "1.5|-2|1200\n4|0.25|6\n"},
		{name: "aligned", text: "  a    b    c\n  1.5 -2 \t 1200\n  4    0.25    6 \n"},
		{name: "own delimiter", text: "1.5:-2:1200\n4:0.25:6\n", opts: options{arrayio.WithDelimiter(':')}},
		{name: "declared delimiter", text: "sep=:\n1.5:-2:1200\n4:0.25:6\n"},
		{name: "decimal commas", text: "1,5;-2;1200\n4;0,25;6\n"},
		{name: "quoted decimal commas", text: "\"1,5\",-2,1200\n4,\"0,25\",6\n"},
		{name: "thousands commas", text: "1.5,-2,\"1,200.0\"\n4,0.25,6\n"},
		{name: "thousands spaces", text: "1,5;-2;1\u202f200,0\n4;0,25;6\n"},
		{name: "thousands in Windows-1252", text: "1,5;-2;1\xa0200,0\n4;0,25;6\n"},
		{name: "lone thousands point", text: "1,5;-2;1.200\n4;0,25;6\n", warning: `thousands, at line 1, column 3: "1.200"`},
		{name: "stated thousands point", text: "1.200;3\n", opts: options{arrayio.WithDecimal(',')}, want: "[[1200 3]]"},
		{name: "stated thousands comma", text: "1,200;3\n", opts: options{arrayio.WithDecimal('.')}, want: "[[1200 3]]"},
		{name: "doubtful point", text: "1.200;3\n", want: "[[1.2 3]]", warning: "decimal option"},
		{name: "one column of decimal commas", text: "a\n1,5\n2\n", opts: options{arrayio.WithDecimal(',')}, want: "[[1.5] [2]]"},
		{name: "two whole columns", text: "1,5\n2,25\n", want: "[[1 5] [2 25]]"},
		{name: "delimiter at the end", text: "a,b,c,\n1.5,-2,1200,\n4,0.25,6\n"},
		{name: "the same with no header", text: "1.5,-2,1200,\n4,0.25,6,\n", warning: "ignored 1 empty cell"},
		{name: "named empty column", text: "a,b\n1,\n", want: "[[1 NaN]]", warning: `line 2, column 2 ("b")`},
		{name: "blank end", text: "1.5,-2,1200\n4,0.25,6\n \n\n"},
		{name: "blank start", text: "\n\n1.5,-2,1200\n4,0.25,6\n"},
		{name: "empty cells at the end", text: "1.5,-2,1200\n4,0.25,6\n,,\n \n\n", warning: "skipped 1 blank line, at line 3"},
		{name: "empty cells at the start", text: ",,\n1.5,-2,1200\n4,0.25,6\n", warning: "skipped 1 blank line, at line 1"},
		{name: "empty cells below the header", text: "a,b,c\n,,\n1.5,-2,1200\n\n4,0.25,6\n", warning: "skipped 2 blank lines, the first at line 2"},
		{name: "empty line below the header", text: "a\n\n1\n", want: "[[1]]", warning: "skipped 1 blank line, at line 2"},
		{name: "empty line above one column", text: "\n1\n", want: "[[1]]", warning: "skipped 1 blank line, at line 1"},
		{name: "first row of unknown marks", text: "n.a.,n.a.,n.a.\n1.5,-2,1200\n4,0.25,6\n", warning: "skipped 1 line above the data"},
		{name: "first row of overflows", text: "**** *** *\n1.5 -2 1200\n4 0.25 6\n", warning: "skipped 1 line above the data"},
		{name: "Fortran's doubles", text: "  0.15D+01 -2.0d0  1.2D+03\n  4.0D+00  2.5D-01  0.6Q+01\n"},
		{name: "Fortran's decimal commas", text: "0,15D+01;-2,0D+00;1,2D3\n4,0D+00;2,5D-01;6,0D+00\n"},
		{name: "Fortran's long exponents", text: "0.1250-100 -1.000+300 4.9D-324\n", want: "[[1.25e-101 -1e+300 5e-324]]"},
		{name: "quarters for names", text: "2020.Q1,2020.Q2,2020.Q3\n1.5,-2,1200\n4,0.25,6\n"},
		{name: "codes for names", text: "1D1,1D2,4d1\n1.5,-2,1200\n4,0.25,6\n"},
		{name: "R's table", text: "\"a\" \"b\" \"c\"\n\"7\" 1.5 -2 1200\n\"2\" 4 0.25 6\n"},
		{name: "R's named rows", text: "\"a\" \"b\" \"c d\"\n\"Fiat 128\" 1,5 -2 1200\n\"#2, red\" 4 0,25 6\n"},
		{name: "R's vector", text: "\"x\"\n\"1\" NA\n\"2\" 2\n", want: "[[NaN] [2]]", warning: `line 2, column 2 ("x")`},
		{name: "R's numbers for names", text: "\"1\",\"2\",\"5\"\n\"1\",1.5,-2,1200\n\"2\",4,0.25,6\n"},
		{name: "R's CSV", text: "\"\",\"a\",\"b\",\"c\"\n\"x\",1.5,-2,1200\n\"y\",4,0.25,6\n"},
		{name: "R's CSV with numbered rows", text: "\"\",\"a\"\n\"1\",5\n\"2\",6\n", want: "[[1 5] [2 6]]"},
		{name: "R's columns", text: "\"c\" \"kind\" \"a\" \"b\"\n\"1\" 1200 \"x y\" 1.5 -2\n\"2\" 6 \"z\" 4 0.25\n", opts: columns("a", -1, 1)},
		{name: "R's table below a title", text: "Table 1\n\n\"a\" \"b\" \"c\"\n\"1\" 1.5 -2 1200\n\"2\" 4 0.25 6\n", warning: "skipped 1 line"},
		{name: "unquoted row names", text: "a\tb\tc\nFiat 128\t1.5\t-2\t1200\n#2\t4\t0.25\t6\n", warning: "took column 1 for the rows' names"},
		{name: "unquoted row numbers", text: "a b c\n1 1.5 -2 1200\n2 4 0.25 6\n", warning: "took column 1 for the rows' names"},
		{name: "stated row names", text: "a,b,c\n9,1.5,-2,1200\n3,4,0.25,6\n", opts: options{arrayio.WithHeader(true)}, warning: "rows' names"},
		{name: "pandas' index of text", text: ",0,1,2\nx,1.5,-2,1200\ny,4,0.25,6\n", warning: "rows' names"},
		{name: "title one word short", text: "Test results\n1.5 -2 1200\n4 0.25 6\n", warning: "skipped 1 line"},
		{name: "sentence over numbered rows", text: "Test results\n1 5.5 3\n2 6 4\n", want: "[[1 5.5 3] [2 6 4]]", warning: "skipped 1 line"},
		{name: "title over a header of numbers", text: "uv spectra\n400 410 420\n1.5 -2 1200\n4 0.25 6\n", opts: stated(), warning: "skipped 1 line"},
		{name: "title over numbered rows", text: "Results\n1 5.5\n2 6\n", want: "[[1 5.5] [2 6]]", warning: "skipped 1 line"},
		{name: "title over a header of years", text: "Net sales\nland 2019 2020\nA 1 2\n", opts: stated(1, 2), want: "[[1 2]]", warning: "skipped 1 line"},
		{name: "numbers for names", text: "land,2019,2020\nA,1,2\nB,3,4\n", opts: stated(2020, 2019), want: "[[2 1] [4 3]]"},
		{name: "numbers for names and indices", text: "Report,,\n2019,2020,2021\n1,2,3\n", opts: stated(0, 2021), want: "[[1 3]]", warning: "skipped 1 line"},
		{name: "numbers for names in groups", text: "Where,Sales,\nland,2019,2020\nA,1,2\n", opts: stated(2020), want: "[[2]]", warning: "skipped 1 line"},
		{name: "small and large numbers for names", text: "id,x,01,50\n7,8,9,6\n", opts: stated(1, 50), want: "[[9 6]]"},
		{name: "a number among words", text: "id,x,y,2019\n7,8,9,6\n", opts: columns(2019), want: "[[6]]"},
		{name: "index and name alike", text: "0,1\n7,8\n", opts: stated(1), want: "[[8]]"},
		{name: "index and name at odds", text: ",0,1\n0,7,8\n", opts: stated(1), want: "[[7]]", warning: `write "1" with its quotes, or 2`},
		{name: "blank rows", text: "1.5,-2,1200\n\n,,\n4,0.25,6\n\n", warning: "skipped 2 blank lines, the first at line 2"},
		{name: "comments", text: "1.5,-2,1200\n#7,8,9\n4,0.25,6\n```\n", warning: "skipped 2 comment lines"},
		{name: "titles", text: "Sales, by month,\nRows,2,\n\na,b,c\n1.5,-2,1200\n4,0.25,6\n", warning: "skipped 2 lines above the data, the first at line 1"},
		{name: "title of counts and classes", text: "2,big,small\n1.5,-2,1200\n4,0.25,6\n", warning: `line 1: "2,big,small"`},
		{name: "title over one column", text: "Report\n\"\"\nprice\n1\n", want: "[[1]]", warning: "skipped 2 lines"},
		{name: "units", text: "a,b,c\nkg,,m/s\n1.5,-2,1200\n4,0.25,6\n", warning: `line 2: "kg,,m/s"`},
		{name: "no units", text: "a,b,c\n,-,-\n1.5,-2,1200\n4,0.25,6\n", warning: `line 2: ",-,-"`},
		{name: "skipped rows", text: "2,3\n\"\n1.5,-2,1200\n4,0.25,6\n", opts: options{arrayio.WithSkipRows(2)}},
		{name: "footer", text: "1.5,-2,1200\n4,0.25,6\n,\nTotal,,\n1,2,3,4,5,6,7,8\n", opts: options{arrayio.WithMaxRows(2)}},
		{name: "stated header", text: "id,2019,2020\n1.5,-2,1200\n4,0.25,6\n", opts: options{arrayio.WithHeader(true)}},
		{name: "stated header in a comment", text: "# a b c\n1.5 -2 1200\n4 0.25 6\n", opts: options{arrayio.WithHeader(true)}},
		{name: "stated header of numbers", text: "0,1\n5,6\n7,8\n", opts: options{arrayio.WithHeader(true), arrayio.WithMaxRows(1)}, want: "[[5 6]]"},
		{name: "numbered columns", text: "0,1,2\n5,3,8\n", want: "[[0 1 2] [5 3 8]]", warning: "header option"},
		{name: "a range", text: "0,1,2\n3,4,5\n", want: "[[0 1 2] [3 4 5]]"},
		{name: "words for values", text: "NaN,-inf,Infinity,TRUE,false,1e999\n", want: "[[NaN -Inf +Inf 1 0 +Inf]]"},
		{name: "missing values", text: "#N/A,,NA\n1,null,#DIV/0!\n", want: "[[NaN NaN NaN] [1 NaN NaN]]", warning: "read 5 missing values as NaN, the first at line 1, column 1"},
		{name: "missing in one column", text: "a\n\"\"\n1\n", want: "[[NaN] [1]]", warning: "1 missing value"},
		{name: "nothing but missing values", text: "NA,NA\n", want: "[[NaN NaN]]", warning: "2 missing values"},
		{name: "long integer", text: "9007199254740992,9007199254740993\n", want: "[[9.007199254740992e+15 9.007199254740992e+15]]", warning: "rounded 1 integer"},
		{name: "columns by name", text: "Report\nwho,C,b,a\n\"Lee, A\",1200,-2,1.5\n#f00,6,0.25,4\n", opts: columns("a", "b", "c"), warning: "skipped 1 line"},
		{name: "columns by index", text: "5\" disk,1.5,-2,1200\n\"a\nb\",4,0.25,6\n", opts: columns(1, 2, -1)},
		{name: "names in Windows-1252", text: "Gr\xf6\xdfe,b\n1,2\n", opts: columns("Größe"), want: "[[1]]"},
		{name: "names in a comment", text: "# a b\n1 2\n", opts: columns("b", "a"), want: "[[2 1]]"},
		{name: "years for names", text: "land,2019,2020\nA,1,2\n", opts: columns("2020"), want: "[[2]]"},
		{name: "first chosen cells missing", text: "who,n\nA,\nB,NA\nC,1\n", opts: columns(1), want: "[[NaN] [NaN] [1]]", warning: "2 missing values"},
		{name: "header or missing cell", text: "A,NA\nC,1\n", opts: columns(1), want: "[[1]]", warning: `line 1: "A,NA"`},
		{name: "row of totals", text: "who,n\nA,1\nTotal,1\n", opts: columns("n"), want: "[[1] [1]]", warning: "totals as data, at line 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			rt, log := open(t)
			x, err := arrayio.Read(t.Context(), rt, iotest.OneByteReader(strings.NewReader(c.text)), arrayio.CSV, c.opts...)
			if err != nil {
				t.Fatal(err)
			}
			if c.want == "" {
				c.want = clean
			}
			if got := fmt.Sprint(slices.Collect(slices.Chunk(floats(t, x), x.Dim(1)))); got != c.want {
				t.Errorf("read %s, want %s", got, c.want)
			}
			if got := log.String(); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
				t.Errorf("warned %q, want %q", got, c.warning)
			}
		})
	}
}

func TestCSVRefusals(t *testing.T) {
	for _, c := range []struct {
		name, text string
		opts       options
		kind       error
		says       []string
	}{
		{"text column", "a,kind\n1,rose\n2,iris\n", nil, weft.ErrArgument, []string{`line 2, column 2 ("kind"): "rose"`, "index 1 with the columns option"}},
		{"text columns and no header", "x,y,1\nz,w,2\n", nil, weft.ErrArgument, []string{"line 1, column 1"}},
		{"half a header", "id,2019,2020\n1,2,3\n", nil, weft.ErrArgument, []string{"line 1, column 1", "header option"}},
		{"denied header", "a,b\n1,2\n", options{arrayio.WithHeader(false)}, weft.ErrArgument, []string{"line 1, column 1"}},
		{"flawed first row", "a,b,c\n1,x,y\n1,2,3\n", nil, weft.ErrArgument, []string{"line 2, column 2"}},
		{"flawed first cell", "weight\n5 kg\n6\n7\n", nil, weft.ErrArgument, []string{`line 2, column 1 ("weight"): "5 kg"`}},
		{"flawed chosen cell", "a,b\n1,x\n2,3\n", columns(1), weft.ErrArgument, []string{"line 2, column 2"}},
		{"price", "$5\n6\n", nil, weft.ErrArgument, []string{`"$5" is not a number`}},
		{"brackets", "1,2\n3,(4.5)\n", nil, weft.ErrArgument, []string{"line 2, column 2", "minus sign first"}},
		{"trailing minus", "1,2\n3,4.5-\n", nil, weft.ErrArgument, []string{"line 2, column 2", "minus sign first"}},
		{"Go's notations", "1,2\n0x10,1_0\n", nil, weft.ErrArgument, []string{`"0x10"`}},
		{"comma of two minds", "a;b\n1,234;5\n", nil, weft.ErrArgument, []string{`line 2, column 1 ("a"): "1,234"`, "decimal option"}},
		{"both marks", "1.5;2.5\n1,5;2\n", nil, weft.ErrArgument, []string{"line 2, column 1", "decimal option"}},
		{"one number or two", "price\n1,5\n2,25\n", nil, weft.ErrArgument, []string{"line 2, column 1", "delimiter option"}},
		{"one column or two", "1,5\n2\n", nil, weft.ErrShape, []string{"line 2", "decimal option"}},
		{"bare decimal commas", "a,b\n1,5,2,5\n", nil, weft.ErrShape, []string{"line 1 names 2 columns", "skip-rows option to 1"}},
		{"shifted names", "a,b\n7,1,2\n3,4,5\n", columns("b"), weft.ErrShape, []string{"line 1 names 2 columns", "rows' names, set the header option"}},
		{"complex, from savetxt", " (1.0e+00+2.0e+00j), (nan-infj)\n3,4\n", nil, weft.ErrUnsupported, []string{"line 1, column 1", "is a complex number"}},
		{"complex, from R", "a;b\n1,5;0,5-2i\n", nil, weft.ErrUnsupported, []string{`"0,5-2i" is a complex number`}},
		{"imaginary", "1,2\n3,2j\n", nil, weft.ErrUnsupported, []string{`"2j" is a complex number`}},
		{"a range", "1,2\n3,0.5-100\n", nil, weft.ErrArgument, []string{`"0.5-100" is not a number`}},
		{"years with no header option", "land,2019,2020\nA,1,2\n", columns(2019), weft.ErrArgument, []string{"index 2019", "line 1 names the columns, set the header option"}},
		{"a value for an index", "a,b\nx,7\ny,8\n", stated(7), weft.ErrArgument, []string{"index 7"}},
		{"header over an unknown delimiter", "a:b\nx:1\ny:2\n", nil, weft.ErrArgument, []string{"delimiter"}},
		{"unknown delimiter", "1:2\n3:4\n", nil, weft.ErrArgument, []string{"delimiter option"}},
		{"short first row", "2,3\n1,2,3\n4,5,6\n", nil, weft.ErrShape, []string{"line 1 has 2 cells where the table has 3", "skip-rows option to 1"}},
		{"cut short", "1,2,3\r\n4,5,6\r\n7,8", nil, weft.ErrShape, []string{"line 3 has 2 cells"}},
		{"long row", "1,2\n3,4\n5,6,7\n", nil, weft.ErrShape, []string{"line 3 has 3 cells"}},
		{"totals", "1,2\n3,4\nTotal,6\n", nil, weft.ErrArgument, []string{"line 3, column 1", "max-rows option to 2"}},
		{"open quote", "1,2\n3,\"4\n5,6\n", nil, weft.ErrArgument, []string{"line 2: a quote"}},
		{"stray quote", "1,a\n2,\"b\n3,\"c\"\n", columns(0), weft.ErrArgument, []string{"line 2: a quote"}},
		{"blank", "\n \n", nil, weft.ErrArgument, []string{"no rows"}},
		{"binary", "ab\x00\x00\x00c", nil, weft.ErrUnsupported, []string{"NUL"}},
		{"unknown name", "a,b\n1,2\n", columns("c"), weft.ErrArgument, []string{`no column is named "c"`, `"a", "b"`}},
		{"no names", "1,2\n", columns("c"), weft.ErrArgument, []string{"no header"}},
		{"name used twice", "a,a\n1,2\n", columns("a"), weft.ErrArgument, []string{"both named"}},
		{"index too far", "1,2\n", columns(2), weft.ErrArgument, []string{"index 2", "2 columns"}},
		{"index of another type", "1,2\n", columns(1.5), weft.ErrArgument, []string{"float64"}},
		{"bad delimiter", "1,2\n", options{arrayio.WithDelimiter('e')}, weft.ErrArgument, []string{"delimiter"}},
		{"bad mark", "1,2\n", options{arrayio.WithDecimal(';')}, weft.ErrArgument, []string{"decimal mark"}},
		{"negative count", "1,2\n", options{arrayio.WithSkipRows(-1)}, weft.ErrArgument, []string{"-1"}},
		{"all skipped", "1,2\n", options{arrayio.WithSkipRows(math.MaxInt)}, weft.ErrArgument, []string{"no rows"}},
		{"too many columns", strings.Repeat("1,", 1<<20) + "1\n", nil, weft.ErrShape, []string{"limit of 1048576 columns"}},
		{"endless row", strings.Repeat("1", 65<<20), nil, weft.ErrArgument, []string{"limit of 64.0 MiB"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rt, log := open(t)
			_, err := arrayio.Read(t.Context(), rt, strings.NewReader(c.text), arrayio.CSV, c.opts...)
			wantError(t, err, c.kind, c.says...)
			if log.Len() > 0 {
				t.Errorf("warned %q as well", log)
			}
		})
	}
}

func TestCSVHeaderWithoutRows(t *testing.T) {
	rt, _ := open(t)
	check := func(text string, opts options) {
		t.Helper()
		_, err := arrayio.Read(t.Context(), rt, strings.NewReader(text), arrayio.CSV, opts...)
		if wantError(t, err, weft.ErrArgument, "a header but no rows"); strings.Contains(err.Error(), "delimiter") {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, text := range []string{"a,b", "a;b\r\n", "a\tx1\n\n", `"a" "b"`, "a\n", "a,b\n,\n", "# a b\n", "a,b\n# 0 rows\n", "Report\n\na,x1\n", "a,b\nkg,m2\n"} {
		for _, opts := range []options{nil, columns("a"), columns(1), stated()} {
			check(text, opts)
		}
	}
	check("land,2019,2020\n", stated(2019))
	check("0,1\n", stated())
}

func TestCSVFirstRowThatMayBeLabels(t *testing.T) {
	for want, tables := range map[bool][]string{
		true: {
			"0 0.5 2.5", "0 1.0 2.0", `0 "" 1e-05`, "0 True False", "0 170 182 165 174",
			",0 0,5 1,2", ",0,1 0,5,6 1,7,8", ",0,1 7,5,6", ",0,1", ",3,7 0,5,6 1,7,8", ",,0,1 1,1,5,6",
			"0,1 0.5,1.5", "0,1 5,0.5 2,1.0", "0;1 0,5;1,5", "0,1 50,60 52,61", `"1","2" 5,3`,
			"0,1,2 5,3,8", "0,1,2 1,2,3", "0,1,2 1,2,3 4,5,6", "0,1,2 0,1,2 3,4,5",
			"2019,2020 5,3", "1990,2000,2010 5,3,8",
		},
		false: {
			"0", "0 1 2 3", "0 1 1 1 1", "0 5 3", "0 0.5 1 1.5", "0.0 0.5 2.5", "1 0.5 2.5", "0 10 20 30 40", "x 0 0.5",
			"0,1 1,0 1,1", "0,1 2,3 4,5", "0,1 0,2 1,2", "0,1 0.5,0.88 1,1", "0,0 0.5,0.25", "0,1.0 0.5,0.25", ",5,6 1,2,3 4,5,6",
			"0,1,2", "0,1,2 3,4,5", "0,1,2 1,2,3 2,3,4", "0,1,2 0,1,2 0,1,2", "1,2,3 4.5,5.5,6.5", `"1","2" "5","3"`,
			"2019,2020 2020,2021 2021,2022", "2019,5 2020,6", "1900,2100 1500,1700",
		},
	} {
		for _, table := range tables {
			rt, log := open(t)
			text := strings.ReplaceAll(table, " ", "\n")
			_, err := arrayio.Read(t.Context(), rt, strings.NewReader(text), arrayio.CSV)
			if must(t, err); strings.Contains(log.String(), "set the header option") != want {
				t.Errorf("%q: warned %q", text, log)
			}
			log.Reset()
			if _, _ = arrayio.Read(t.Context(), rt, strings.NewReader(text), arrayio.CSV, arrayio.WithHeader(false)); strings.Contains(log.String(), "header") {
				t.Errorf("%q with no header: warned %q", text, log)
			}
		}
	}
}

// TestCSVAccountsForEveryRow puts rows of empty cells anywhere in tables, some of which span blocks.
func TestCSVAccountsForEveryRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for trial := range 200 {
		rows := 1 + rng.IntN(5)
		if trial%50 == 0 {
			rows = 70000
		}
		delimiter, empty := []string{",", ";", "\t"}[rng.IntN(3)], 1+rng.IntN(4)
		lines := slices.Repeat([]string{"7.5" + delimiter + "3"}, rows)
		if rng.IntN(2) == 0 {
			lines = slices.Insert(lines, 0, "a"+delimiter+"b")
		}
		for range empty {
			lines = slices.Insert(lines, []int{0, 1, len(lines), rng.IntN(len(lines))}[rng.IntN(4)], delimiter)
		}
		rt, log := open(t)
		x, err := arrayio.Read(t.Context(), rt, strings.NewReader(strings.Join(lines, "\n")), arrayio.CSV)
		must(t, err)
		warning := log.String()
		if x.Dim(0) != rows || !strings.HasPrefix(warning, fmt.Sprintf("skipped %d blank line", empty)) ||
			!strings.HasSuffix(warning, fmt.Sprintf(" line %d\n", slices.Index(lines, delimiter)+1)) {
			t.Fatalf("%.200q: read %d of %d rows, and warned %q of %d empty ones", strings.Join(lines, "\n"), x.Dim(0), rows, warning, empty)
		}
	}
}

// TestCSVAcrossBlocks has encoding/csv write a table that is long enough for
// quoted line ends, and both halves of "\r\n", to fall on the edges of blocks.
func TestCSVAcrossBlocks(t *testing.T) {
	texts := []string{"", "plain", "a,b;c", "two\nlines", `"quoted"`, "\n\n\n", "5\" disk", "1,2,3\n4,5,6"}
	for seed, delimiter := range ",;\t" {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		var file bytes.Buffer
		w := stdcsv.NewWriter(&file)
		w.Comma, w.UseCRLF = delimiter, seed%2 == 0
		rows, want := [][]string{{"note", "x", "more", "y"}}, []float64{}
		for range 30000 {
			x, y := rng.NormFloat64(), float64(rng.IntN(1000))
			rows = append(rows, []string{texts[rng.IntN(len(texts))], fmt.Sprint(x), texts[rng.IntN(len(texts))], fmt.Sprint(y)})
			want = append(want, y, x)
		}
		must(t, w.WriteAll(rows))

		rt, log := open(t)
		x, err := arrayio.Read(t.Context(), rt, bytes.NewReader(file.Bytes()), arrayio.CSV, columns("y", "x")...)
		must(t, err)
		if !slices.Equal(floats(t, x), want) || log.Len() > 0 {
			t.Errorf("delimiter %q: the values differ, or it warned %q", delimiter, log)
		}

		x, err = arrayio.Read(t.Context(), rt, bytes.NewReader(file.Bytes()), arrayio.CSV, arrayio.WithColumns(3, 1), arrayio.WithMaxRows(20001))
		must(t, err)
		if !slices.Equal(floats(t, x), want[:2*20001]) {
			t.Errorf("delimiter %q: the first rows differ", delimiter)
		}

		line := bytes.Count(file.Bytes(), []byte("\n")) + 1
		must(t, w.WriteAll([][]string{{"", "1", "", "oops"}}))
		_, err = arrayio.Read(t.Context(), rt, &file, arrayio.CSV, columns("y")...)
		wantError(t, err, weft.ErrArgument, "line "+strconv.Itoa(line)+", column 4")
	}
}

func TestCSVChecksRowsBeyondTheSample(t *testing.T) {
	rt, _ := open(t)
	start := strings.Repeat("1;2;\n", 100000)
	for last, says := range map[string]string{"1,5;2;": "decimal option", "1,500;2;": "decimal option", "1;2;3": "has 3 cells"} {
		_, err := arrayio.Read(t.Context(), rt, strings.NewReader(start+last), arrayio.CSV)
		wantError(t, err, err, "line 100001", says)
	}
}

func TestCSVRoundTripIsExact(t *testing.T) {
	rt, log := open(t)
	styles := []options{nil, {arrayio.WithDecimal(',')}, {arrayio.WithDelimiter(' ')}}
	for _, dtype := range []weft.DType{weft.Float16, weft.BFloat16, weft.Float32, weft.Float64} {
		for i, shape := range [][]int{{3000, 7}, {5000}, {2, 20000}} {
			x := random(rt, dtype, shape...)
			var file bytes.Buffer
			must(t, arrayio.Write(t.Context(), &file, arrayio.CSV, x, styles[i]...))
			y, err := arrayio.Read(t.Context(), rt, &file, arrayio.CSV, styles[i]...)
			must(t, err)
			if y.Dim(0) != shape[0] || !slices.EqualFunc(floats(t, x), floats(t, y), sameFloat) {
				t.Errorf("%v %v changed on the way", dtype, shape)
			}
		}
	}
	if log.Len() > 0 {
		t.Errorf("warned %q", log)
	}
}

func TestCSVText(t *testing.T) {
	rt, _ := open(t)
	for want, x := range map[string]*weft.Array{
		"1\t3\n2\t4\n":              weft.FromSlice(rt, []int8{1, 2, 3, 4}, 2, 2).Transpose(),
		"1\n0\n":                    weft.FromSlice(rt, []bool{true, false}),
		"18446744073709551615\n":    weft.FromSlice(rt, []uint64{math.MaxUint64}).Reshape(),
		"-0\t1000000\t1e-07\tnan\n": weft.FromSlice(rt, []float64{math.Copysign(0, -1), 1e6, 1e-7, math.NaN()}, 1, 4),
		"":                          weft.FromSlice(rt, []float32{}, 0, 3),
	} {
		var file strings.Builder
		must(t, arrayio.Write(t.Context(), &file, arrayio.TSV, x))
		if file.String() != want {
			t.Errorf("wrote %q, want %q", &file, want)
		}
	}
}
