package goinline

// The columns that follow the features in a log.
const (
	InlinedName   = "inlined"           // 1 if the call was inlined
	DecidedByName = "decided_by"        // the model, a rule, a profile or a plan
	DecisionName  = "inlining_decision" // the model's answer, or 0 if it was not asked
)
