package tune

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
)

// This file writes the plan without losing anything that people wrote in it.
//
// A plan's file has what people wrote, then the marker, and then a block of tuned lines for each command.
// People also edit it during a search, and add lines at the end. So each write starts from the file as it
// is then, replaces only the lines that this search read or wrote, and moves any new ones above the marker.

const marker = "# mlpolicy tune rewrites everything below this line."

// A planFile is the output, which may exist already.
type planFile struct {
	path  string
	start string // the text to start from if it does not exist
	// command is the one whose block the search writes, or "" for the lines that apply to all.
	command string

	// As of the start of the search:
	given   plan.Plan       // the entries that apply and are not the search's to change
	pinned  map[string]bool // the names in those that people wrote
	earlier plan.Plan       // those that an earlier search left

	ours map[string]bool // every line that may be replaced
}

// anyPlan lets a file be replaced that has been read as a plan.
var anyPlan = files.Kind{Name: "a plan", Match: func([]byte) bool { return true }}

// openPlan checks that the file can be written. If it is new, it starts from the project's own plan, if there is one.
func openPlan(path, projectPlan string) (*planFile, error) {
	if err := files.Check(path, anyPlan); err != nil {
		return nil, err
	}
	f := &planFile{path: path, start: plan.Header, pinned: make(map[string]bool), ours: make(map[string]bool)}
	text, err := files.ReadText(projectPlan)
	if err == nil && len(text) > 0 {
		f.start, err = moved(text, projectPlan, path)
		if err != nil {
			return nil, err
		}
	}
	_, _, err = f.read()
	return f, err
}

// moved returns a plan's text as it must be in another file, for the paths in it to lead to the same places.
func moved(text []byte, from, to string) (string, error) {
	entries, err := registry.Grammar.Parse(from, text)
	if err != nil {
		return "", err
	}
	fromDir, _ := filepath.Abs(filepath.Dir(from))
	toDir, _ := filepath.Abs(filepath.Dir(to))
	lines := plan.Lines(text)
	for _, e := range entries {
		if e.Kind != "" || filepath.IsAbs(e.Pattern) || fromDir == toDir || e.Verb == plan.Policy && !gotool.IsPath(e.Pattern) {
			continue
		}
		path, err := filepath.Rel(toDir, filepath.Join(fromDir, e.Pattern))
		if err != nil {
			return "", err
		}
		e.Pattern = "./" + filepath.ToSlash(path)
		lines[e.Line-1] = e.String()
	}
	return strings.Join(lines, "\n"), nil
}

// read returns the file as it is now.
func (f *planFile) read() (lines []string, entries plan.Plan, err error) {
	text, err := files.ReadText(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		text, err = []byte(f.start), nil
	}
	if err != nil {
		return nil, nil, err
	}
	entries, err = registry.Grammar.Parse(f.path, text)
	if err != nil {
		return nil, nil, fmt.Errorf("will not overwrite %s: %w", f.path, err)
	}
	return plan.Lines(text), entries, nil
}

// markerIndex returns the index of the marker's line, or the number of lines if there is none.
func markerIndex(lines []string) int {
	i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == marker })
	if i < 0 {
		return len(lines)
	}
	return i
}

// isTuned reports whether a search could have written an entry. A comment on its line makes it a person's.
func isTuned(e plan.Entry, lines []string, markerAt int) bool {
	searched := e.Verb == plan.Inline || e.Verb == plan.NoInline
	return (searched || isShrinking(e)) && e.Line > markerAt && !strings.Contains(lines[e.Line-1], "#")
}

// choose sorts the file's entries into the search's own and the rest, for tuning a command. The tuned lines will go
// under a line for that command if the file has one already, or if shared says that other commands use the file too.
func (f *planFile) choose(command string, shared bool) error {
	lines, entries, err := f.read()
	if err != nil {
		return err
	}
	if shared || slices.Contains(entries.Commands(), command) {
		f.command = command
	}
	markerAt := markerIndex(lines)
	for _, e := range entries.For(command) {
		tuned := isTuned(e, lines, markerAt)
		if tuned && e.Command == f.command {
			f.earlier = append(f.earlier, e)
			f.ours[e.String()] = true
			continue
		}
		f.given = append(f.given, e)
		if !tuned && e.Kind == plan.Call {
			f.pinned[e.Pattern] = true
		}
	}
	return nil
}

// write puts entries in the place of the search's last ones. It returns how many it wrote.
func (f *planFile) write(tuned plan.Plan) (int, error) {
	lines, entries, err := f.read()
	if err != nil {
		return 0, err
	}
	markerAt := markerIndex(lines)
	byLine := make(map[int]plan.Entry)
	for _, e := range entries {
		byLine[e.Line-1] = e
	}

	var out text
	blocks := make(map[string][]string) // by command
	decided := make(map[string]bool)    // the names that people have decided, which get no tuned line
	for i, line := range lines {
		e, isEntry := byLine[i]
		switch {
		case i < markerAt:
			out.add(line)
		case isEntry && isTuned(e, lines, markerAt) && e.Command != f.command:
			blocks[e.Command] = append(blocks[e.Command], line)
			continue
		case isEntry && isTuned(e, lines, markerAt) && f.ours[e.String()]:
			continue
		case isEntry:
			out.trim()
			out.switchTo(e.Command)
			out.add(line)
		case i > markerAt && strings.HasPrefix(strings.TrimSpace(line), "#"):
			out.trim()
			out.add(line)
		}
		if isEntry && (e.Command == "" || e.Command == f.command) && registry.Grammar.Decides(e) {
			decided[e.Pattern] = true
		}
	}
	written := make(map[string]bool)
	for _, e := range tuned {
		if !decided[e.Pattern] {
			blocks[f.command] = append(blocks[f.command], e.String())
			written[e.String()] = true
		}
	}

	out.trim()
	if len(blocks) > 0 {
		out.add("", marker)
	}
	for _, command := range slices.Sorted(maps.Keys(blocks)) {
		out.switchTo(command)
		out.add(blocks[command]...)
	}
	if err := files.Write(f.path, []byte(strings.Join(out.lines, "\n")+"\n"), anyPlan); err != nil {
		return 0, err
	}
	f.ours = written
	return len(written), nil
}

// text is the lines of a plan that is being written.
type text struct {
	lines   []string
	command string // to which the next line would apply
}

func (t *text) add(lines ...string) {
	for _, line := range lines {
		code, _, _ := strings.Cut(line, "#")
		words := strings.Fields(code)
		if strings.Join(words, " ") == plan.CommandLine("") {
			t.command = ""
		} else if len(words) == 2 && strings.Join(words, " ") == plan.CommandLine(words[1]) {
			t.command = words[1]
		}
		t.lines = append(t.lines, line)
	}
}

func (t *text) switchTo(command string) {
	if t.command != command {
		t.add(plan.CommandLine(command))
	}
}

// trim drops blank lines at the end.
func (t *text) trim() {
	for len(t.lines) > 0 && strings.TrimSpace(t.lines[len(t.lines)-1]) == "" {
		t.lines = t.lines[:len(t.lines)-1]
	}
}
