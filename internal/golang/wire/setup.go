// Package wire holds the formats in which the driver and the patched compiler talk to each other.
// Both ends come from one build of mlpolicy, so none has a version.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A build hands its policy to each compiler process in the environment: a folder, and [Settings] as JSON.
const (
	SetupVariable    = "MLPOLICY_SETUP"
	SettingsVariable = "MLPOLICY_SETTINGS"
)

// The files in that folder.
const (
	ProgramFile = "program" // the model for inlining, optimized
	PlanFile    = "plan"    // from [Config.EncodePlan]
	ShapeFile   = "shape"   // the model for code shape, if the policy has one
)

// Settings are the small parts of a [Setup]. They may differ between the packages of a build.
type Settings struct {
	Stock   bool
	Bisect  string
	Explore Explore
	// HeatFile is the path of a file from [EncodeProfile], if there is a profile.
	HeatFile       string
	BundledProfile bool
}

// A Setup tells a compiler process how to decide.
type Setup struct {
	// Stock means that there is no model. Otherwise Program is the path of its file.
	Stock   bool
	Program string
	Config  Config
}

// A Config is everything but the model that can change what the compiler writes.
//
// The driver does not compile a package again for an entry that names nothing in it or in what it imports.
// So such an entry must leave no trace in the archive, not even of there being a plan.
type Config struct {
	// Patterns holds a plan's entries for packages and functions, and Calls those for calls.
	Patterns plan.Patterns
	Calls    map[symbol.ID]plan.Verb
	Profile  Profile
	// BundledProfile means that Profile came with the policy, and covers only the standard library.
	BundledProfile bool
	// Bisect is a pattern of Go's bisect tool, which picks by [BisectID] the decisions that may differ from stock.
	Bisect  string
	Explore Explore
}

// BisectID returns the number by which the bisect tool knows a decision. The tool splits on the lowest bit first.
// That bit parts the standard library from the rest, which then need not be compiled again at every step.
func BisectID(id symbol.ID, standard bool) uint64 {
	if standard {
		return uint64(id)<<1 | 1
	}
	return uint64(id) << 1
}

// SetPlan makes c follow a plan.
func (c *Config) SetPlan(entries plan.Plan) {
	c.Patterns = entries.Patterns()
	c.Calls = make(map[symbol.ID]plan.Verb)
	for _, e := range entries {
		if e.Kind == plan.Call {
			c.Calls[e.ID()] = e.Verb
		}
	}
}

// Explore makes a policy stray from its model, within the rules.
type Explore struct {
	// Seed chooses the calls, and the samples of a model that draws random numbers.
	Seed uint64
	// Rate is about the share of the model's answers that are reversed.
	Rate float64
	// Measure puts the size of each function in the package's archive, as [SizesMember].
	Measure bool
}

// ReadSetup returns what the driver has prepared for this compiler process.
func ReadSetup() (*Setup, error) {
	dir := os.Getenv(SetupVariable)
	var settings Settings
	if err := json.Unmarshal([]byte(os.Getenv(SettingsVariable)), &settings); err != nil {
		return nil, errors.New("this compiler runs only by way of mlpolicy")
	}
	setup := &Setup{
		Stock:   settings.Stock,
		Program: filepath.Join(dir, ProgramFile),
		Config:  Config{Bisect: settings.Bisect, Explore: settings.Explore, BundledProfile: settings.BundledProfile},
	}
	data, err := os.ReadFile(filepath.Join(dir, PlanFile))
	if err != nil {
		return nil, err
	}
	if err := setup.Config.decodePlan(data); err != nil {
		return nil, err
	}
	if settings.HeatFile == "" {
		return setup, nil
	}
	data, err = os.ReadFile(settings.HeatFile)
	if err != nil {
		return nil, err
	}
	setup.Config.Profile, _, err = decodeTable(data, func(heat byte) Heat { return Heat(heat) })
	return setup, err
}

// Every compiler process loads the plan and the profile, so they are stored in forms that need no parsing.
// A table is a count, and then rows of an ID and a byte.
const countBytes, rowBytes = 4, 9

func encodeTable[V any](table map[symbol.ID]V, code func(V) byte) []byte {
	data := binary.LittleEndian.AppendUint32(nil, uint32(len(table)))
	for _, id := range slices.Sorted(maps.Keys(table)) {
		data = binary.LittleEndian.AppendUint64(data, uint64(id))
		data = append(data, code(table[id]))
	}
	return data
}

func decodeTable[V any](data []byte, value func(byte) V) (table map[symbol.ID]V, rest []byte, err error) {
	if len(data) < countBytes || int(binary.LittleEndian.Uint32(data)) > (len(data)-countBytes)/rowBytes {
		return nil, nil, errors.New("the cache is damaged, and mlpolicy clean empties it")
	}
	count := int(binary.LittleEndian.Uint32(data))
	end := countBytes + count*rowBytes
	table = make(map[symbol.ID]V, count)
	for row := range slices.Chunk(data[countBytes:end], rowBytes) {
		table[symbol.ID(binary.LittleEndian.Uint64(row))] = value(row[rowBytes-1])
	}
	return table, data[end:], nil
}

// EncodeProfile returns the contents of [Settings.HeatFile].
func EncodeProfile(p Profile) []byte {
	return encodeTable(p, func(heat Heat) byte { return byte(heat) })
}

var callVerbs = []plan.Verb{plan.Stock, plan.Inline, plan.NoInline}

// EncodePlan returns the contents of [PlanFile]: a table of the calls, and then a line for each pattern.
func (c *Config) EncodePlan() []byte {
	data := encodeTable(c.Calls, func(verb plan.Verb) byte { return byte(slices.Index(callVerbs, verb)) })
	for _, e := range c.Patterns {
		data = append(data, e.String()+"\n"...)
	}
	return data
}

func (c *Config) decodePlan(data []byte) (err error) {
	c.Calls, data, err = decodeTable(data, func(code byte) plan.Verb { return callVerbs[int(code)%len(callVerbs)] })
	text := string(data)
	c.Patterns = make(plan.Patterns, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		verb, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		kind, pattern, _ := strings.Cut(rest, " ")
		c.Patterns = append(c.Patterns, plan.Entry{Verb: plan.Verb(verb), Kind: kind, Pattern: pattern})
	}
	return err
}
