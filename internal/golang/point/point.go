// Package point says what the driver knows of a decision point in the Go toolchain, and has the logic that all points share.
//
// Each point is a package below this one, which fills in a [Point], and one line in package registry.
// The driver loops over the registry to load models, parse plans, write logs, explain and tune.
//
// Inside the compiler a point decides through a [Session]. For each question it fills in a [wire.Decision],
// and then takes these steps:
//
//  1. If one of its rules applies, it calls [wire.Decision.Settle]. Otherwise [Session.Consult] asks the model.
//  2. [Session.Bisect] takes the decision back if a bisection has not picked it.
//  3. It adds the decision to the session's record, which ends up in the package's archive.
//
// These packages are linked into the compiler, so they use only the standard library.
package point

import (
	"fmt"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A Point is a yes-or-no question that a patched tool leaves to a policy.
type Point struct {
	// Point is the public part: the name, the features and the columns of a log.
	*policies.Point
	// Subject is what a decision is about, as it fits in a sentence: "a call".
	Subject string
	// Folder is the subfolder of a policy that may hold the point's model.
	// It is empty for the main point, whose model is the policy's own.
	Folder string

	// Grammar lists the lines that a plan may have for the point.
	Grammar plan.Grammar
	// Smallest is set if yes never makes a function larger. It is the verb that says yes for a whole function.
	// Tuning writes such lines without a search, and they take effect even if the policy has no model for the point.
	Smallest plan.Verb
	// Yes is such a verb for a point where yes may cost too much for tuning to write it unmeasured.
	Yes plan.Verb
	// Aligns is set if the point gives each function the alignment that it needs, so that the linker adds none.
	Aligns bool

	// LogFlag names the flag of "mlpolicy go" that writes the point's log.
	LogFlag string
	// LogsOnce keeps a function out of that log after the first package that compiled it.
	LogsOnce bool

	// Explain returns what the point decided at a target, for people and as JSON.
	// A finding's text ends with a newline, and starts with one if it starts a paragraph.
	Explain func(*Inquiry) ([]fmt.Stringer, error)
	// Missing says why there may be no findings. It follows the words "the target has".
	Missing string
}

// ModelFile returns the name of the point's optimized model in the folder that the driver prepares.
func (p *Point) ModelFile() string { return p.Name + ".model" }

// Attachment returns the name of the point's record in a package's archive.
func (p *Point) Attachment() string { return p.Name + ".log" }

// A Feature is one input that a model may ask for, as an int64 tensor of shape [1].
// T describes what the question is about, such as a call.
type Feature[T any] struct {
	Name, Doc string
	// Local marks a feature that depends on the package being compiled.
	Local bool
	Value func(T) int
}
