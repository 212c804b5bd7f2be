package doctest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	heading     = regexp.MustCompile(`^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	mention     = regexp.MustCompile(`\bdocs/\w+\.md\b`)
)

// anchors returns those that GitHub gives the page's headings.
func (p page) anchors() map[string]bool {
	anchors := make(map[string]bool)
	for _, line := range p.prose {
		if m := heading.FindStringSubmatch(line); m != nil {
			first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
			anchor := first
			for n := 1; anchors[anchor]; n++ {
				anchor = fmt.Sprintf("%s-%d", first, n)
			}
			anchors[anchor] = true
		}
	}
	return anchors
}

func exists(name string) bool {
	_, err := fs.Stat(os.DirFS(root), name)
	return err == nil
}

func TestLinksResolve(t *testing.T) {
	pages, anchors := allPages(t), make(map[string]map[string]bool)
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for i, line := range p.prose {
			for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				name, anchor, _ := strings.Cut(m[1], "#")
				target := p.path
				if name != "" {
					target = path.Join(path.Dir(p.path), name)
				}
				switch {
				case strings.Contains(name, "://"):
				case !exists(target):
					t.Errorf("%s:%d: there is no %s", p.path, i+1, target)
				case anchor != "" && !anchors[target][anchor]:
					t.Errorf("%s:%d: %s has no heading #%s", p.path, i+1, target, anchor)
				}
			}
		}
	}
}

func TestCodeNamesPagesThatExist(t *testing.T) {
	for _, name := range files(t, ".go", ".py", ".txtar", ".weft") {
		text := read(t, name)
		if !strings.Contains(text, "docs/") {
			continue
		}
		for _, target := range mention.FindAllString(text, -1) {
			if !exists(target) {
				t.Errorf("%s: there is no %s", name, target)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, p := range manual(t) {
		if p.path != "README.md" && !strings.Contains(readme, "]("+p.path+")") {
			t.Errorf("README.md has no link to %s", p.path)
		}
	}
}
