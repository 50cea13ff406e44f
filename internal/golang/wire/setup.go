// Package wire holds the formats in which the driver and the patched compiler talk to each other.
//
// The driver gives each compiler process a [Config], by way of the environment and a folder of files.
// The compiler answers with attachments to the package's archive, such as a [Record] of its decisions.
// Both ends come from one build of mlpolicy, so no format has a version.
package wire

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// The variables that the driver sets for a patched tool.
const (
	SetupVariable    = "MLPOLICY_SETUP"    // the folder that has the plan and the models
	SettingsVariable = "MLPOLICY_SETTINGS" // the [Config], as JSON
)

// PlanFile is the file in that folder that holds a [plan.Table], as [Encode] gives it.
const PlanFile = "plan"

// A Config is everything but the models that can change what the compiler writes.
// It may differ between the packages of one build.
type Config struct {
	// Stock means that there are no models, and that the compiler only records what it would do anyway.
	Stock bool
	// Bisect is a pattern of Go's bisect tool, which picks by [BisectID] the decisions that may differ from stock.
	Bisect  string
	Explore Explore
	// HeatFile is the path of a file from [EncodeProfile], if there is a profile.
	HeatFile string
	// BundledProfile means that the profile came with the policy, and covers only the standard library.
	BundledProfile bool

	// These are too large for the environment, so [ReadConfig] loads them from their files.
	Plan    *plan.Reader `json:"-"`
	Profile Profile      `json:"-"`
}

// Explore makes a policy stray from its model, within the rules, so that training sees both answers.
type Explore struct {
	// Seed chooses the calls, and the samples of a model that draws random numbers.
	Seed uint64
	// Rate is about the share of the model's answers that are reversed.
	Rate float64
	// Measure attaches the size of each function to the package's archive, as [SizesAttachment].
	Measure bool
}

// BisectID returns the number by which the bisect tool knows a decision. The tool splits on the lowest bit first.
// That bit parts the standard library from the rest, so the library need not be compiled again at every step.
func BisectID(id symbol.ID, standard bool) uint64 {
	if standard {
		return uint64(id)<<1 | 1
	}
	return uint64(id) << 1
}

// SetPlan makes c follow a plan.
func (c *Config) SetPlan(entries plan.Plan) { c.Plan = plan.NewReader(entries.Table()) }

// Export puts c and the folder of its files in the environment, for the tool that this process is about to run.
func (c Config) Export(dir string) error {
	settings, err := json.Marshal(c)
	return errors.Join(err, os.Setenv(SetupVariable, dir), os.Setenv(SettingsVariable, string(settings)))
}

// SetupPath returns the path of a file in the folder that [Config.Export] named.
func SetupPath(name string) string { return filepath.Join(os.Getenv(SetupVariable), name) }

// ReadConfig returns what the driver exported for this process.
func ReadConfig() (c Config, err error) {
	if err := json.Unmarshal([]byte(os.Getenv(SettingsVariable)), &c); err != nil {
		return c, errors.New("this tool runs only by way of mlpolicy")
	}
	table, err := ReadPlan()
	c.Plan = plan.NewReader(table)
	if err != nil || c.HeatFile == "" {
		return c, err
	}
	c.Profile, err = readProfile(c.HeatFile)
	return c, err
}

// ReadPlan returns the plan in the folder that [Config.Export] named.
func ReadPlan() (plan.Table, error) { return Decode[plan.Table](os.ReadFile(SetupPath(PlanFile))) }

// Encode returns a value of plain data as a gob. The bytes depend on what else the process has encoded.
func Encode(value any) []byte {
	var data bytes.Buffer
	gob.NewEncoder(&data).Encode(value) // plain data and a buffer cannot fail
	return data.Bytes()
}

// Decode is the inverse of [Encode]. It takes the results of the call that read the data, and passes on its error.
func Decode[T any](data []byte, err error) (value T, _ error) {
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	}
	return value, err
}
