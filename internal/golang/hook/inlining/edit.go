//go:build mlpolicy_hook

package inlining

import (
	"slices"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/deadlocals"
	"cmd/compile/internal/escape"
	"cmd/compile/internal/inline/interleaved"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/loopvar"
	"cmd/compile/internal/slice"
	"cmd/compile/internal/typecheck"
	"cmd/compile/internal/types"
)

// A detachedCopy is a callee's body on its way through the front end. It is inlined in a
// stand-in for the caller, which only passes its parameters on and returns the results.
// So the copy learns nothing from its arguments, just like the function itself.
type detachedCopy struct {
	caller *caller
	call   *call
	expr   *ir.CallExpr // in the stand-in
}

// copyDetached makes a copy of c's callee and surveys it, and reports whether it could.
func (p *point) copyDetached(holder *caller, c *call) bool {
	standIn, expr := newStandIn(c)
	for i, param := range expr.Args {
		p.features.params[param.(*ir.Name)] = p.features.classify(c.expr.Args[i])
	}

	funcs := len(typecheck.Target.Funcs)
	p.detached = &detachedCopy{holder, c, expr}
	standIn.Label = c.container.Label // the counter that keeps a function's labels apart
	interleaved.DevirtualizeAndInlineFunc(standIn, nil)
	c.container.Label = standIn.Label
	p.detached = nil
	copiedLiterals := len(typecheck.Target.Funcs) > funcs
	typecheck.Target.Funcs = typecheck.Target.Funcs[:funcs]
	if c.body == nil || copiedLiterals || ir.Any(standIn, lacksEscapeTags) {
		return false
	}

	// These are the passes that gc.Main runs after inlining. They have said all this once, of the function itself.
	verbosity := base.Flag.LowerM
	base.Flag.LowerM = 0
	batch := []*ir.Func{standIn}
	loopvar.ForCapture(standIn)
	renameLoopLabels(standIn, c.container)
	deadlocals.Funcs(batch)
	escape.Batch(batch, make(map[*ir.Func]*ir.ReassignOracle))
	slice.Funcs(batch)
	base.Flag.LowerM = verbosity

	loops := 0
	if c.Repeats || hasGoto(standIn) {
		loops = 1
	}
	p.surveyCopy(c, c.container, loops)
	c.standIn = standIn
	return true
}

// renameLoopLabels keeps the labels that [loopvar.ForCapture] has made in a copy apart from all others in its container.
// That pass numbers them from 1 in each function, so a continue statement could otherwise go on in another loop.
func renameLoopLabels(standIn, container *ir.Func) {
	renamed := make(map[*types.Sym]*types.Sym)
	rename := func(label **types.Sym) {
		if *label == nil || !strings.HasPrefix((*label).Name, ".3clNext") {
			return
		}
		if renamed[*label] == nil {
			ir.WithFunc(container, func() { renamed[*label] = typecheck.AutoLabel(".next") })
		}
		*label = renamed[*label]
	}
	ir.Visit(standIn, func(n ir.Node) {
		switch n := n.(type) {
		case *ir.LabelStmt:
			rename(&n.Label)
		case *ir.BranchStmt:
			rename(&n.Label)
		}
	})
}

// newStandIn returns a function that makes the same call as c on its own parameters, and that call.
func newStandIn(c *call) (*ir.Func, *ir.CallExpr) {
	pos, signature := c.expr.Pos(), c.expr.Fun.Type()
	unnamed := func(fields []*types.Field) []*types.Field {
		copies := make([]*types.Field, len(fields))
		for i, field := range fields {
			copies[i] = types.NewField(pos, nil, field.Type)
		}
		return copies
	}
	results := unnamed(signature.Results())
	if len(results) == 1 {
		results[0].Type = c.expr.Type() // that of an instance's result may be only its shape
	}
	fn := ir.NewFunc(pos, pos, c.container.Sym(), types.NewSignature(nil, unnamed(signature.Params()), results))
	fn.DeclareParams(true)
	fn.Nname.Defn = fn

	expr := ir.Copy(c.expr).(*ir.CallExpr)
	expr.SetInit(nil)
	expr.Args = ir.ToNodes(fn.Dcl[:signature.NumParams()])
	fn.Body = []ir.Node{expr}
	if signature.NumResults() > 0 {
		ir.WithFunc(fn, func() {
			fn.Body[0] = typecheck.Stmt(ir.NewReturnStmt(pos, []ir.Node{expr}))
		})
	}
	return fn, expr
}

// lacksEscapeTags reports whether n names a generic instance that was first met after escape analysis.
func lacksEscapeTags(n ir.Node) bool {
	fn := referenced(n)
	return fn != nil && fn.Nname.Defn != nil && fn.Esc() == 0
}

// edits holds the changes to one caller, which are made in one pass.
type edits struct {
	containers []*ir.Func
	changed    map[ir.Node]*call // by the node to be replaced
}

func newEdits() *edits { return &edits{changed: make(map[ir.Node]*call)} }

func (e *edits) add(n ir.Node, c *call) {
	e.changed[n] = c
	if !slices.Contains(e.containers, c.container) {
		e.containers = append(e.containers, c.container)
	}
}

// inline will put the detached copy in place of c.
func (e *edits) inline(c *call) { e.add(c.expr, c) }

// restore will put c back in place of its copy.
func (e *edits) restore(c *call) { e.add(c.body, c) }

func (e *edits) apply() {
	var edit func(ir.Node) ir.Node
	edit = func(n ir.Node) ir.Node {
		c := e.changed[n]
		delete(e.changed, n)
		switch {
		case c != nil && c.Default:
			n = c.restored()
		case c != nil:
			n = c.attached()
		}
		ir.EditChildren(n, edit)
		return n
	}
	for _, fn := range e.containers {
		ir.EditChildren(fn, edit)
	}
	if len(e.changed) > 0 {
		base.Fatalf("mlpolicy: %d calls were not where they had been", len(e.changed))
	}
}

// restored returns the call that the stock compiler inlined, with its arguments as they are now.
// The copy's variables stay declared, and the back end drops them as unused.
func (c *call) restored() *ir.CallExpr {
	init := c.body.Init()
	c.expr.SetInit(init[:slices.Index(init, ir.Node(c.params))])
	c.expr.Args = c.params.Rhs
	for i, param := range c.expr.Fun.Type().Params() {
		// For a parameter that is never read, the pass over dead locals leaves an int 0, whatever the type.
		if ir.IsBlank(c.params.Lhs[i]) && c.expr.Args[i].Op() == ir.OLITERAL {
			c.expr.Args[i] = typecheck.Expr(ir.NewZero(c.expr.Pos(), param.Type))
		}
	}
	return c.expr
}

// attached returns the detached copy, as a part of the caller and with the real arguments.
func (c *call) attached() *ir.InlinedCallExpr {
	for _, name := range c.standIn.Dcl {
		if name.Class == ir.PAUTO {
			name.Curfn = c.container
			c.container.Dcl = append(c.container.Dcl, name)
		}
	}
	for _, variable := range slices.Concat(c.params.Lhs, c.body.ReturnVars) {
		if !ir.IsBlank(variable) {
			variable.Name().Defn = nil // later passes must not look through to the arguments or the results either
		}
	}
	ir.VisitList(c.expr.Args, makeLasting)
	c.params.Rhs = c.expr.Args
	c.body.PtrInit().Prepend(ir.TakeInit(c.expr)...)
	return c.body
}

// makeLasting keeps the memory of an argument until the function returns. The compiler reuses that of
// a transient value after the statement that made it, which is no longer the whole call.
func makeLasting(n ir.Node) {
	if value, ok := n.(interface{ SetTransient(bool) }); ok {
		value.SetTransient(false)
	}
}
