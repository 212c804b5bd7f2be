package layers

import (
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var mentionsImports = regexp.MustCompile(`\bimports?\b`)

// A package comment should say what the package may import. This checks only that it speaks
// of imports. TestImportsPointDown is what limits them.
func TestInternalPackagesSayWhatTheyImport(t *testing.T) {
	comments := make(map[string]string) // by package
	for name := range imports(t) {
		pkg := path.Dir(name)
		if strings.HasSuffix(name, "_test.go") || !slices.Contains(strings.Split(pkg, "/"), "internal") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.PackageClauseOnly|parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		comments[pkg] += file.Doc.Text()
	}
	for _, pkg := range slices.Sorted(maps.Keys(comments)) {
		if !strings.HasPrefix(comments[pkg], "Package "+path.Base(pkg)+" ") {
			t.Errorf("%s has no package comment", pkg)
		} else if !mentionsImports.MatchString(comments[pkg]) {
			t.Errorf("the package comment of %s does not say what it may import", pkg)
		}
	}
}
