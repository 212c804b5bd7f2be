package sysinfo

import (
	"os"
	"path"
	"slices"
	"strings"
)

// A cgroup is one of Linux's control groups. Its limits bind all that is below it.
type cgroup struct {
	dir
	name string // its path within its hierarchy
	v2   bool
}

// cgroups holds, for each controller, the group of this process and then its
// ancestors, as far up as they are mounted.
type cgroups struct{ memory, cpu, cpuacct []cgroup }

func findCgroups(root dir) cgroups {
	memberships := root.text("proc/self/cgroup")
	if memberships == "" {
		return cgroups{}
	}
	mounts := parseMounts(root.text("proc/self/mountinfo"))
	find := func(controller string) (longest []cgroup) {
		name, v2 := membership(memberships, controller)
		for _, m := range mounts {
			if m.v2 != v2 || !v2 && !listed(m.options, controller) {
				continue
			}
			if groups := m.lineage(root, name); len(groups) > len(longest) {
				longest = groups
			}
		}
		return longest
	}
	return cgroups{find("memory"), find("cpu"), find("cpuacct")}
}

// membership finds a controller's group in lines of the form ID:CONTROLLERS:NAME.
// Where both versions are in use, version 2 has the controllers that version 1 lacks.
func membership(text, controller string) (name string, v2 bool) {
	for line := range strings.SplitSeq(text, "\n") {
		switch parts := strings.SplitN(line, ":", 3); {
		case len(parts) < 3:
		case listed(parts[1], controller):
			return parts[2], false
		case parts[0] == "0" && parts[1] == "":
			name, v2 = parts[2], true
		}
	}
	return name, v2
}

func listed(list, word string) bool { return slices.Contains(strings.Split(list, ","), word) }

// A mount shows the group named top, and those below it, in the folder point.
type mount struct {
	top, point string
	options    string // in version 1 they name the controllers
	v2         bool
}

// parseMounts picks the cgroup file systems from lines of the form
// ID PARENT DEVICE TOP POINT FLAGS TAG... - TYPE SOURCE OPTIONS.
func parseMounts(text string) (mounts []mount) {
	for line := range strings.SplitSeq(text, "\n") {
		before, after, _ := strings.Cut(line, " - ")
		if !strings.HasPrefix(after, "cgroup") {
			continue
		}
		place, system := strings.Split(before, " "), strings.Split(after, " ")
		if len(place) >= 6 && len(system) >= 3 {
			mounts = append(mounts, mount{unescape(place[3]), unescape(place[4]), system[2], system[0] == "cgroup2"})
		}
	}
	return mounts
}

// unescape restores the four characters that the kernel writes in octal.
func unescape(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(name)
}

// lineage returns the named group and its ancestors, or nil if m does not show it.
func (m mount) lineage(root dir, name string) (groups []cgroup) {
	// What is outside the process's cgroup namespace has ".." in its name.
	below, ok := strings.CutPrefix(name+"/", strings.TrimSuffix(m.top, "/")+"/")
	if !ok || !path.IsAbs(name) || strings.Contains("/"+below, "/../") {
		return nil
	}
	for below = path.Clean("/" + below); ; below = path.Dir(below) {
		groups = append(groups, cgroup{dir(root.join(m.point + below)), path.Join(m.top, below), m.v2})
		if below == "/" {
			break
		}
	}
	if _, err := os.Stat(string(groups[0].dir)); err != nil { // a later mount hides this one
		return nil
	}
	return groups
}
