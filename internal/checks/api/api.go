// Package api checks that nothing which was released has changed. The folder api at the top
// of the repository records the exported Go names and the command line's flags, and [Check]
// compares today's list with a record.
//
// It imports no other package of weft, and only tests may import it.
package api

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Check compares features, one to a line, with a record. A recorded one must never go. A new
// one must be recorded, which WEFT_RECORD_API=1 does.
func Check(t *testing.T, path string, features []string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range without(recorded, features) {
		t.Errorf("this would break programs, as it is gone or changed: %s", line)
	}
	added := without(features, recorded)
	if os.Getenv("WEFT_RECORD_API") == "" {
		for _, line := range added {
			t.Errorf("this is new, and is for good once WEFT_RECORD_API=1 records it: %s", line)
		}
		return
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(recorded, added...))))
	if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
