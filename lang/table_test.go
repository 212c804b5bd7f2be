package lang

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/importer"
	goparser "go/parser"
	gotoken "go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

// tableColumn returns the code in one column of the table of functions in docs/arrays.md.
func tableColumn(t *testing.T, column int) (spans []string) {
	t.Helper()
	page, err := os.ReadFile("../docs/arrays.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rows, _ := strings.Cut(string(page), "## From NumPy to weft")
	rows, _, _ = strings.Cut(rows, "### What weft leaves out")
	code := regexp.MustCompile("`(.*?)`")
	for line := range strings.Lines(rows) {
		if cells := strings.Split(line, "|"); len(cells) > 1 {
			for _, match := range code.FindAllStringSubmatch(cells[column], -1) {
				spans = append(spans, match[1])
			}
		}
	}
	if spans == nil {
		t.Fatalf("column %d is empty", column)
	}
	return spans
}

func TestTableListsTheFunctionsOfPrograms(t *testing.T) {
	listed, examples := make(map[string]bool), tableColumn(t, 3)
	for _, span := range tableColumn(t, 1) {
		name, params, _ := strings.Cut(strings.TrimPrefix(span, "x."), "(")
		fn := functions[name]
		switch listed[name] = true; {
		case strings.HasPrefix(span, "x["):
			examples = append(examples, span)
		case strings.HasSuffix(name, ".at"): // the third column has its spelling
		case fn == nil:
			t.Errorf("programs have no function %s", name)
		default:
			for _, param := range regexp.MustCompile(`[a-z]\w*`).FindAllString(params, -1) {
				if !slices.ContainsFunc(fn.params, func(p parameter) bool { return slices.Contains(p.names, param) }) {
					t.Errorf("%s has no parameter %s", name, param)
				}
			}
		}
	}
	for _, text := range examples {
		if _, err := Parse("", "_ = "+text+"; 0"); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	for name := range functions {
		if !listed[name] && !strings.HasPrefix(name, randomModule+".") {
			t.Errorf("the table does not list %s", name)
		}
	}
}

func TestTableHasGoThatCompiles(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testenv.Skip(t, "there is no go command")
	}
	files := gotoken.NewFileSet()
	file, err := goparser.ParseFile(files, "", `package table
		import ("math"; "github.com/weft/weft"; "github.com/weft/weft/fft"; "github.com/weft/weft/linalg")
		var (x, y, i, mask *weft.Array; rt *weft.Runtime; t weft.DType; n, k, axis int; axes, shape []int; _ = math.Pi; _ = linalg.Solve; _ = fft.FFT)`, 0)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		name, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		return os.Open(string(bytes.TrimSpace(name)))
	})}
	pkg, err := config.Check("table", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, span := range tableColumn(t, 2) {
		if _, err := types.Eval(files, pkg, file.Name.Pos(), span); err != nil {
			t.Errorf("%s: %v", span, err)
		}
	}
}
