package onnx_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/onnx/internal/operators"
)

// mustBeInDocs fails the test unless the page of ops has some text between the two comments that name a section.
func mustBeInDocs(t *testing.T, section, text string) {
	t.Helper()
	const path = "../docs/onnx-ops.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	start, end := "<!-- "+section+" -->\n", "<!-- end of "+section+" -->"
	before, rest, _ := strings.Cut(string(page), start)
	_, after, ok := strings.Cut(rest, end)
	if !ok {
		t.Fatalf("%s has no section %q", path, section)
	}
	mustBeRecorded(t, path, page, []byte(before+start+"\n"+text+"\n"+end+after))
}

func TestTheDocsListEveryOp(t *testing.T) {
	var text strings.Builder
	table := operators.Table()
	for i, name := range slices.Sorted(maps.Keys(table)) {
		domain := table[name]
		if i > 0 {
			text.WriteString("\n")
		}
		fmt.Fprintf(&text, "## %s\n\n| Op | Opsets | Limits |\n|---|---|---|\n", cmp.Or(name, "ai.onnx"))
		for _, name := range slices.Sorted(maps.Keys(domain.Ops)) {
			op := domain.Ops[name]
			opsets := fmt.Sprint(domain.Newest)
			if first := cmp.Or(op.Since, domain.Oldest); first < domain.Newest {
				opsets = fmt.Sprint(first, " to ", opsets)
			}
			fmt.Fprintf(&text, "| %s | %s | %s |\n", name, opsets, op.Limits)
		}
	}
	mustBeInDocs(t, "ops", text.String())
}

// Each of the standard's ops is in the table from its first opset on, or else is listed as missing.
func TestTheDocsListTheMissingOps(t *testing.T) {
	var schemas []struct {
		Domain, Name string
		Since        int
	}
	ot.Ask(t, &schemas, "schemas")
	var missing []string
	for _, s := range schemas {
		domain := operators.Table()[s.Domain]
		if op := domain.Ops[s.Name]; op == nil {
			missing = append(missing, strings.TrimPrefix(s.Domain+"."+s.Name, "."))
		} else if op.Since > max(s.Since, domain.Oldest) {
			t.Errorf("%s came with opset %d, not %d", s.Name, s.Since, op.Since)
		}
	}
	mustBeInDocs(t, "missing ops", strings.Join(missing, ", ")+"\n")
}
