//go:build mlpolicy_hook

// Package hook runs a policy inside cmd/compile. It is compiled only through the
// overlay that package gotool writes, which also adds each subfolder's file to the
// compiler's package of that name.
package hook

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/escape"
	"cmd/compile/internal/inline"
	"cmd/compile/internal/inline/inlheur"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/typecheck"
	"cmd/internal/archive"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/inliner"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

type hook struct {
	config wire.Config
	policy *inliner.Policy
	stock  bool

	features  extractor
	started   bool
	funcs     map[*ir.Func]*callsite.Func
	summaries map[*ir.Func]string // of imported functions, still encoded
	budgets   map[*ir.Func]int32  // the stock budget, where it was raised
	matched   map[symbol.ID]bool  // in the plan and the profile

	callers  map[*ir.Func]*callsite.Caller
	declined map[*ir.CallExpr]bool
	accepted *callsite.Site         // between Decide and Inlined
	inlined  map[int]*callsite.Site // by index in the inlining tree
}

// Install makes the compiler follow the policy that package gotool prepared.
// Open is given the path of its program, unless it is the stock policy.
func Install(open func(program string) (evaluator.Evaluator, error)) {
	h := &hook{
		funcs:     make(map[*ir.Func]*callsite.Func),
		summaries: make(map[*ir.Func]string),
		budgets:   make(map[*ir.Func]int32),
		matched:   make(map[symbol.ID]bool),
		callers:   make(map[*ir.Func]*callsite.Caller),
		declined:  make(map[*ir.CallExpr]bool),
		inlined:   make(map[int]*callsite.Site),
	}
	if err := h.load(os.Getenv(wire.SetupVariable), open); err != nil {
		log.SetFlags(0)
		log.Fatalf("mlpolicy: loading the policy: %v", err)
	}
	h.features.start(nil, h) // under -l nothing is analyzed, but wrappers still ask about imported methods
	inline.Policy = h
	if !h.stock {
		escape.VisitBatches = escapeBatches
	}
}

func (h *hook) load(dir string, open func(program string) (evaluator.Evaluator, error)) error {
	data, err := os.ReadFile(filepath.Join(dir, wire.SetupFile))
	if err != nil {
		return err
	}
	var setup wire.Setup
	if err := json.Unmarshal(data, &setup); err != nil {
		return err
	}
	h.config, h.stock = setup.Config, setup.Stock
	var model evaluator.Evaluator
	if !h.stock {
		if model, err = open(filepath.Join(dir, wire.ProgramFile)); err != nil {
			return err
		}
	}
	if h.policy, err = inliner.New(model, h.config); err == nil && h.config.Bisect != "" {
		h.policy.Allow, err = bisector(h.config.Bisect)
	}
	return err
}

func (h *hook) Stock() bool { return h.stock }

func (h *hook) Budget(fn *ir.Func, stock int32) int32 {
	// GOEXPERIMENT=newinliner drops any larger body again, and then trips over the calls to it that it has noted.
	if h.stock || inlheur.Enabled() {
		return stock
	}
	h.budgets[fn] = stock
	return goinline.Budget(declaredTraits(fn), stock)
}

func (h *hook) OverBudget(fn *ir.Func) bool {
	stock, raised := h.budgets[fn]
	return raised && fn.Inl != nil && fn.Inl.Cost > stock
}

func (h *hook) WrapperInlines(method *ir.Func) bool {
	return h.stock || !h.OverBudget(method) && !h.describe(method).Is(callsite.Open)
}

func (h *hook) Decide(caller *ir.Func, call *ir.CallExpr, callee *ir.Func, stock, hot bool) bool {
	if h.declined[call] {
		return false // the inliner asks until nothing changes
	}
	pos := base.Ctxt.InnermostPos(call.Pos())
	site := &callsite.Site{
		Caller:  h.caller(caller),
		Callee:  h.describe(callee),
		File:    pos.AbsFilename(),
		Line:    int(pos.RelLine()),
		Column:  int(pos.RelCol()),
		Default: stock,
		Hot:     hot,
	}
	if parent := h.inlined[pos.Base().InliningIndex()]; parent != nil && parent.Caller == site.Caller {
		site.Parent = parent
	}
	h.features.site(site, caller, call, callee)
	ok, err := h.policy.Decide(site)
	if err != nil {
		base.ErrorfAt(call.Pos(), 0, "mlpolicy: evaluating the model: %v", err)
		base.ErrorExit()
	}
	if h.config.Calls[site.ID] != "" {
		h.matched[site.ID] = true
	}
	if ok {
		h.accepted = site
	} else {
		h.declined[call] = true
	}
	return ok
}

func (h *hook) Inlined(index int, body *ir.InlinedCallExpr) {
	h.inlined[index] = h.accepted
	h.features.inlined(h.accepted, body)
}

func (h *hook) caller(fn *ir.Func) *callsite.Caller {
	c := h.callers[fn]
	if c == nil {
		c = &callsite.Caller{Func: *h.describe(fn)}
		for outer := fn.ClosureParent; outer != nil; outer = outer.ClosureParent {
			c.Traits |= h.describe(outer).Traits & callsite.Inherited
		}
		h.callers[fn] = c
	}
	return c
}

func (h *hook) WriteObject(write func()) {
	var shared []wire.SharedBody
	for _, fn := range typecheck.Target.Funcs {
		compiled := fn.LSym != nil && fn.LSym.Size > 0
		if f := h.funcs[fn]; f != nil && compiled && f.Is(callsite.Shared) && !f.Is(callsite.MethodWrapper) {
			shared = append(shared, wire.SharedBody{Name: f.Name, Cost: f.Cost, Escapes: escapeTags(fn)})
		}
	}
	members := append(h.sizeMembers(), member{wire.RecordMember, h.policy.Finish(shared)})
	if c := h.config; len(c.Patterns)+len(c.Calls)+len(c.Profile) > 0 {
		members = append(members, member{wire.MatchedMember, h.matchedIDs()})
	}

	// Bodies over the stock budget stay out of export data, which would otherwise double.
	for fn := range h.budgets {
		if h.OverBudget(fn) {
			fn.Inl = nil
		}
	}
	write()
	if err := appendMembers(base.Flag.LowerO, members); err != nil {
		base.Errorf("mlpolicy: %v", err)
	}
}

func escapeTags(fn *ir.Func) string {
	var tags []string
	for _, param := range fn.Type().RecvParams() {
		tags = append(tags, param.Note)
	}
	return strings.Join(tags, ",")
}

// A member is a file in a package's archive. Go caches the archive,
// so what is put there outlives the compiler's run.
type member struct {
	name string // at most 15 bytes, and no extension
	data []byte
}

func appendMembers(path string, members []member) error {
	var data []byte
	for _, m := range members {
		var header [archive.HeaderSize]byte
		archive.FormatHeader(header[:], m.name, int64(len(m.data)))
		data = append(append(data, header[:]...), m.data...)
		if len(data)%2 != 0 {
			data = append(data, 0)
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		f.Close()
		return err
	}
	return f.Close()
}
