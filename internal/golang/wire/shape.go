package wire

import "github.com/mlpolicy/mlpolicy/policies"

// ShapeMember names the member of a package's archive that holds its [Shapes] as JSON.
// It is there only if a model or a line of the plan shaped some function.
const ShapeMember = "mlpolicy_shape"

// Shapes is what a policy did to the shapes of one package's functions.
type Shapes struct {
	Funcs []Shape // by name
	// Failure is an error that the model gave, if any. The compiler used the fast form there.
	Failure string `json:",omitempty"`
}

// A Shape is what was decided for one function.
type Shape struct {
	Name, File    string
	Line, EndLine int
	// Features has one value for each of the point's features, with 0 for the part.
	Features []int64
	Forms    []Form
}

// A Form is what was decided for one part of a function.
type Form struct {
	Part    int              `json:",omitempty"`
	Compact bool             `json:",omitempty"`
	Answer  bool             `json:",omitempty"` // the model's
	By      policies.Decider `json:",omitempty"`
	Rule    string           `json:",omitempty"` // unless the model decided
}
