package doctest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

// page is a Markdown file.
type page struct {
	path   string   // from the root
	prose  []string // by line, with those of blocks left empty
	blocks []block
}

// block is fenced text.
type block struct {
	page           string
	line           int // of the first after the fence
	language, mark string
	text           string
}

func (b block) String() string { return fmt.Sprintf("%s:%d", b.page, b.line) }

func parsePage(name, text string) (page, error) {
	p := page{path: name}
	var open *block
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		words, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		prose := ""
		switch {
		case isFence && open == nil:
			open = &block{page: name, line: len(p.prose) + 2}
			open.language, open.mark, _ = strings.Cut(words, " ")
		case isFence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			prose = strings.TrimSuffix(line, "\n")
		}
		p.prose = append(p.prose, prose)
	}
	if open != nil {
		return p, fmt.Errorf("%v: the block is never closed", open)
	}
	return p, nil
}

// files lists the repository's files with some extensions. As that reads every folder,
// go test does not reuse a result once the code that the pages describe has changed.
func files(t *testing.T, extensions ...string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(extensions, path.Ext(name)):
			names = append(names, name)
		}
		return nil
	})
	if err != nil || names == nil {
		t.Fatalf("found %d files: %v", len(names), err)
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(os.DirFS(root), name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func allPages(t *testing.T) (pages []page) {
	t.Helper()
	for _, name := range files(t, ".md") {
		p, err := parsePage(name, read(t, name))
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, p)
	}
	return pages
}

// manual returns the pages whose blocks are run.
func manual(t *testing.T) []page {
	t.Helper()
	return slices.DeleteFunc(allPages(t), func(p page) bool { return p.path != "README.md" && path.Dir(p.path) != "docs" })
}
