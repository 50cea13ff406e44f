package wire

// This file has what the driver tells the patched linker, and what it hears back.

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
)

// A Link is all of a policy that can change what the linker writes.
type Link struct {
	// PacksFunctions means that each compiled function asks for the alignment that it needs.
	PacksFunctions bool
	// Reflect has the result of [plan.Plan.Reflection], and PlanName is the name of their file without its folder.
	Reflect  plan.Plan
	PlanName string
	// Bisect is as in a [Config].
	Bisect string
}

// linkVariable holds the path of a file with the [Link], as JSON.
const linkVariable = "MLPOLICY_LINK"

// Under the flag SurveyFlag, the linker drops the methods that "reflect none" would.
// For each whose name is in the program's strings, it prints a line of SurveyMark and the method.
const SurveyFlag, SurveyMark = "mlpolicy.survey", "reflect func "

// Export writes l to a file, for the linker that this process is about to run.
func (l Link) Export(path string) error {
	data, err := json.Marshal(l)
	return errors.Join(err, os.WriteFile(path, data, 0o666), os.Setenv(linkVariable, path))
}

// ReadLink returns what the driver exported for this process.
func ReadLink() (l Link, _ error) {
	data, err := os.ReadFile(os.Getenv(linkVariable))
	if err != nil {
		return l, errors.New("this tool runs only by way of mlpolicy")
	}
	return l, json.Unmarshal(data, &l)
}
