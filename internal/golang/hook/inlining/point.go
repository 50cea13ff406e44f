//go:build mlpolicy_hook

// Package inlining is the decision point of Go's inliner, inside the compiler.
//
// Inlining steers escape analysis, so a policy that took part in it would move values between the
// stack and the heap. Here the front end runs as stock instead, and the policy edits the result:
//
//  1. While the stock inliner works, each call that it could inline is noted, with its features (notes.go).
//  2. After escape analysis, each function and each inlined copy of one gets a fingerprint
//     of where its values live (survey.go).
//  3. The rules and the model settle each call, outermost first (settle.go).
//  4. To decline a call is to put it back in place of its copy. To inline one beyond stock is to take
//     a copy through the front end by itself, and then move it into the caller (edit.go).
//     The callee is compiled first, to learn what it will add to the frame (frames.go).
//
// Either edit is made only if the copy has the same fingerprint as the function that it stands for.
// So every value lives where the stock compiler puts it, and every escape tag is the stock one.
// Three more files keep what else a program can tell of a call: whether its function checks the stack (leaf.go),
// whether its loop can be preempted (preemption.go), and whose return address it leaves (returns.go).
package inlining

import (
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/escape"
	"cmd/compile/internal/gc"
	"cmd/compile/internal/inline"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssagen"
	"cmd/compile/internal/typecheck"
	"cmd/compile/internal/walk"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	inliner "github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

type point struct {
	host   *host.Host
	policy *inliner.Policy

	features  extractor
	started   bool
	funcs     map[*ir.Func]*callsite.Func
	summaries map[*ir.Func]string          // of imported functions with bodies, still encoded
	traits    map[*ir.Func]callsite.Traits // of the other imported functions
	budgets   map[*ir.Func]int32           // the stock budget, where it was raised
	locals    map[*ir.Func]int32           // as localBytes has found them
	calling   map[*ir.Func]bool            // the functions that are sure to make a call under the stock compiler
	edited    map[*ir.Func]bool            // those in which a decision went against stock
	enlarged  map[*ir.Func]bool            // those that have had a call inlined that plain go build would not inline

	// uninlined is set under -l, where the inliner runs only to make the copies of generic instances agree.
	uninlined bool

	notes
}

// Install plugs the point into the compiler.
func Install(h *host.Host) error {
	session, err := h.Open(inliner.Point)
	if err != nil {
		return err
	}
	p := &point{
		host:      h,
		policy:    inliner.New(session),
		funcs:     make(map[*ir.Func]*callsite.Func),
		summaries: make(map[*ir.Func]string),
		budgets:   make(map[*ir.Func]int32),
		traits:    make(map[*ir.Func]callsite.Traits),
		locals:    make(map[*ir.Func]int32),
		calling:   make(map[*ir.Func]bool),
		edited:    make(map[*ir.Func]bool),
		enlarged:  make(map[*ir.Func]bool),
		notes:     newNotes(),
	}
	p.features.start(nil, p) // under -l nothing is analyzed, but wrappers still ask about imported methods

	if h.Config.BundledProfile {
		// PGO inlines the edges that make up this percentage of the profile, up to this cost.
		// The compiler's own 99 and 2000 suit a profile of one program, but would inline much that most never run.
		base.Debug.PGOInlineCDFThreshold, base.Debug.PGOInlineBudget = "92", 500
	}
	h.Describe = p.description
	inline.Policy = p
	gc.AfterFrontEnd = p.settle
	if !h.Stock {
		ssagen.BeforeAssembly = append(ssagen.BeforeAssembly, p.keepStackCheck, p.keepReturnAddresses)
		gc.BeforeFrontEnd = p.inlineInstancesAnyway
		gc.BeforeEscapes = p.hideLateInstances
		escape.VisitBatches = escapeBatches
		walk.KeepsPositions = true
	}
	h.OnFinish(p.finish)
	return nil
}

func (p *point) Stock() bool { return p.host.Stock }

func (p *point) finish() {
	p.policy.Record.AddShared(p.sharedBodies())
	p.policy.Record.AddRecursive(p.recursiveCalls())
	if p.host.Config.Explore.Measure {
		p.host.Attach(wire.SizesAttachment, p.measureSizes())
	}
	p.exportAsStock()
}

// sharedBodies returns this package's view of the functions that others may compile too.
func (p *point) sharedBodies() []wire.SharedBody {
	var shared []wire.SharedBody
	for _, fn := range typecheck.Target.Funcs {
		f := p.funcs[fn]
		compiled := fn.LSym != nil && fn.LSym.Size > 0
		if f == nil || !compiled || !f.Is(callsite.Shared) || f.Is(callsite.MethodWrapper) {
			continue
		}
		var tags []string
		for _, param := range fn.Type().RecvParams() {
			tags = append(tags, param.Note)
		}
		shared = append(shared, wire.SharedBody{Name: f.Name, Cost: f.Cost, Escapes: strings.Join(tags, ",")})
	}
	return shared
}
