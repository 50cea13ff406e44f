package tune

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// marker parts what people wrote in a plan from what tuning did.
const marker = "# mlpolicy tune rewrites everything below this line."

// A planFile is the output, which may exist already.
type planFile struct {
	path    string
	head    []byte // up to the marker
	written plan.Plan
	pinned  map[string]bool // the calls in that
	earlier map[string]bool // the decisions below the marker
}

// anyPlan lets a file be replaced that openPlan has read.
var anyPlan = files.Kind{Name: "a plan", Match: func([]byte) bool { return true }}

func openPlan(path string) (*planFile, error) {
	if err := files.Check(path, anyPlan); err != nil {
		return nil, err
	}
	text, err := files.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		text, err = []byte(plan.Header+"\n"), nil
	}
	if err != nil {
		return nil, err
	}
	all, err := plan.Parse(path, text)
	if err != nil {
		return nil, fmt.Errorf("will not overwrite %s: %w", path, err)
	}
	f := &planFile{path: path, pinned: make(map[string]bool), earlier: make(map[string]bool)}
	f.head, _, _ = bytes.Cut(text, []byte(marker))
	lines := bytes.Count(f.head, []byte("\n")) + 1
	f.head = bytes.TrimSpace(bytes.ReplaceAll(f.head, []byte("\r\n"), []byte("\n")))
	for _, e := range all {
		switch {
		case e.Line > lines && e.Verb != plan.Stock:
			f.earlier[e.Pattern] = e.Verb == plan.Inline
			continue
		case e.Line > lines: // tuning writes no such line, so a person added it at the end
			f.head = fmt.Appendf(f.head, "\n%v", e)
		}
		f.written, f.pinned[e.Pattern] = append(f.written, e), e.Kind == "call"
	}
	return f, nil
}

// entries returns the lines for some decisions, but for those that a person has made.
func (f *planFile) entries(decisions map[string]bool) (entries plan.Plan) {
	for _, name := range slices.Sorted(maps.Keys(decisions)) {
		if !f.pinned[name] {
			entries = append(entries, plan.CallEntry(name, decisions[name]))
		}
	}
	return entries
}

func (f *planFile) write(entries plan.Plan) error {
	text := fmt.Appendf(nil, "%s\n\n%s\n", f.head, marker)
	for _, e := range entries {
		text = fmt.Appendln(text, e)
	}
	return files.Write(f.path, text, anyPlan)
}

var calleeUses = goinline.FeatureIndex("callee_uses")

// needed returns the fewest decisions that make the model repeat a build, even without its profile.
func needed(t *trial, policy *gotool.Policy) (map[string]bool, error) {
	decisions := make(map[string]bool)
	for f := range t.kept() {
		copied := make([]bool, len(f.Sites))
		for i, s := range f.Sites {
			features := s.Values()
			copied[i] = features[calleeUses] != 1 || s.Parent >= 0 && copied[s.Parent]
			if !slices.Contains([]string{goinline.PlannedCall, goinline.SampledCall, goinline.HottestCall}, s.Rule) {
				continue
			}
			answer, err := policy.Ask(features, symbol.NameID(s.Name))
			if err != nil {
				return nil, err
			}
			// The model may copy less than a plan may, whatever it answers.
			if answer != s.Inlined || s.Inlined && !s.Default && copied[i] {
				decisions[s.Name] = s.Inlined
			}
		}
	}
	return decisions, nil
}

// uninlined returns the decisions that inline nothing, to show each function's own size.
func uninlined(r *rollout.Result) map[string]bool {
	wishes := make(map[string]bool)
	for _, f := range r.Funcs {
		for _, s := range f.Sites {
			if s.Parent < 0 && s.Rule == "" {
				wishes[s.Name] = false
			}
		}
	}
	return wishes
}
