package train

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/logger"
)

// Columns that mean something to us: LLVM's, and those that the Go inliner adds.
const (
	inliningDecision = "inlining_decision"
	inliningDefault  = "inlining_default"
	goInlined        = "inlined"
	goDecidedBy      = "decided_by"
	decidedByRule    = 1
)

// decisionNames lists the columns that hold a decision, the most telling first.
var decisionNames = []string{goInlined, inliningDecision, "index_to_evict", "priority"}

// A dataset is a set of logs with one header, and what one pass over them has shown.
type dataset struct {
	paths   []string
	header  logger.Header
	offsets []int
	label   int
	rules   int // the column that marks decisions which no model could have changed, or -1

	rows     int
	distinct map[uint64]bool // hashes of the first few different rows
	hash     uint64
	sampler  *learn.Sampler
	rewards  rewards
}

// fewRows is how many different rows it takes before any can be spared from training.
const fewRows = 500

// A decision is one usable observation. Its row is valid until the next.
type decision struct {
	*logger.Observation
	label   float64
	episode episode
}

func (o *LogOptions) survey() (*dataset, error) {
	paths, err := logfile.Find(o.Logs)
	if err != nil {
		return nil, err
	}
	d := new(dataset)
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("training reads its logs several times, so %s must be a file, not a pipe", path)
		}
		log, err := logfile.Open(path)
		if err != nil {
			return nil, err
		}
		if log.Close(); log.Empty() {
			continue
		}
		if d.paths = append(d.paths, path); len(d.paths) == 1 {
			d.header = log.Header()
		} else if err := d.header.Compare(log.Header()); err != nil {
			return nil, fmt.Errorf("the headers of %s and %s differ: %w", d.paths[0], path, err)
		}
	}
	if len(d.paths) == 0 {
		return nil, errors.New("the logs hold no observations")
	}
	if d.label, err = findLabel(d.header, o.Label); err != nil {
		return nil, fmt.Errorf("%s: %w", d.paths[0], err)
	}
	d.offsets = d.header.Offsets()
	// Where rules made every decision, as under the stock policy, those are what there is to imitate.
	for _, d.rules = range slices.Compact([]int{d.header.Index(goDecidedBy), -1}) {
		if err := d.measure(o); err != nil || d.rows > 0 {
			return d, err
		}
	}
	return nil, errors.New("the logs hold no observations")
}

func findLabel(h logger.Header, name string) (int, error) {
	names := decisionNames
	switch {
	case name != "":
		names = []string{name}
	case h.Advice != nil && h.Index(h.Advice.Name) < 0:
		return 0, fmt.Errorf("the log holds the compiler's questions but not the answers, %q: record it with `mlpolicy cc --log`, or name another column with --label", h.Advice.Name)
	case h.Advice != nil:
		names = []string{h.Advice.Name}
	}
	label := len(h.Features) - 1
	if i := slices.IndexFunc(names, func(name string) bool { return h.Index(name) >= 0 }); i >= 0 {
		label = h.Index(names[i])
	} else if name != "" || label < 0 {
		return 0, fmt.Errorf("the log has no column %q", names[0])
	}
	if f := h.Features[label]; f.Len() != 1 {
		return 0, fmt.Errorf("a decision is one number, but %v has %d: name the decision with --label", f, f.Len())
	}
	return label, nil
}

func (d *dataset) measure(o *LogOptions) error {
	d.sampler = learn.NewSampler(d.header.Features, o.random(0))
	d.rewards = rewards{returns: make(map[episode]*outcome)}
	d.distinct = make(map[uint64]bool)
	hash := xxhash.New()
	fmt.Fprint(hash, d.header.Features)
	for log := range d.paths {
		err := d.read(log, func(x decision) error {
			if d.rows++; len(d.distinct) < fewRows {
				d.distinct[xxhash.Sum64(x.Row)] = true
			}
			d.sampler.Add(x.Row)
			hash.Write(x.Row)
			hash.Write(x.Score)
			if d.header.Score != nil {
				d.rewards.add(x.episode, d.reward(x))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	d.rewards.finish()
	d.hash = hash.Sum64()
	return nil
}

// read calls visit for each decision in one of the logs.
func (d *dataset) read(index int, visit func(decision) error) error {
	log, err := logfile.Open(d.paths[index])
	if err != nil {
		return err
	}
	defer log.Close()
	if err := d.header.Compare(log.Header()); err != nil {
		return log.Blame(fmt.Errorf("it has changed since training began: %w", err))
	}
	for o, err := range log.Observations() {
		if err != nil {
			return log.Blame(err)
		}
		x := decision{o, d.value(o.Row, d.label), episode{index, log.Headers(), o.Context}}
		if math.IsNaN(x.label) || math.IsInf(x.label, 0) || d.rules >= 0 && d.value(o.Row, d.rules) == decidedByRule {
			continue
		}
		if err := visit(x); err != nil {
			return log.Blame(err)
		}
	}
	return nil
}

func (d *dataset) value(row []byte, column int) float64 {
	return d.header.Features[column].Type.Float(row[d.offsets[column]:], 0)
}

func (d *dataset) reward(x decision) float64 {
	if len(x.Score) == 0 {
		return 0
	}
	if r := d.header.Score.Type.Float(x.Score, 0); r-r == 0 {
		return r
	}
	return 0
}

// inputs returns the features that a compiler could supply before it decides.
func (d *dataset) inputs(ignore []string) ([]learn.Feature, error) {
	for _, name := range ignore {
		if d.header.Index(name) < 0 {
			return nil, fmt.Errorf("%s has no column %q to ignore", d.paths[0], name)
		}
	}
	ignore = slices.Concat(ignore, []string{d.header.Features[d.label].Name, goInlined, goDecidedBy, d.decisionName(), "reward"})
	if d.header.Index(goDecidedBy) < 0 {
		ignore = append(ignore, inliningDefault) // LLVM sends it only on request, and LLVM 19 never
	}
	var inputs []learn.Feature
	for i, f := range d.sampler.Features {
		// A log also holds the other outputs of the model that wrote it.
		isOutput := f.Port != 0 || strings.HasSuffix(f.Name, "logits")
		if !isOutput && f.Len() > 0 && !slices.Contains(ignore, f.Name) && d.header.Index(f.Name) == i {
			inputs = append(inputs, f)
		}
	}
	return inputs, nil
}

// decisionName returns the name under which compilers look for the new model's decision.
func (d *dataset) decisionName() string {
	name := d.header.Features[d.label].Name
	if name == goInlined && d.header.Index(inliningDecision) >= 0 || name == inliningDefault {
		return inliningDecision
	}
	return name
}
