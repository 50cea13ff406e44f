//go:build mlpolicy_hook

// Package host gives the decision points in the compiler what they share:
// their sessions, the plan and the profile, bisection, and attachments to the package's archive.
package host

import (
	"internal/bisect"
	"internal/buildcfg"
	"os"

	"cmd/compile/internal/base"
	"cmd/compile/internal/gc"
	"cmd/compile/internal/ir"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Host serves one run of the compiler.
type Host struct {
	wire.Config
	// Describe returns what the front end knew of a function. The inliner sets it, and any worker may call it.
	Describe func(*ir.Func) callsite.Func

	// Alignment returns that of a compiled function. The point of code shape sets it.
	Alignment func(*obj.LSym) int64
	// Reordered reports whether other code than under stock may follow a function's calls. That point sets it too.
	Reordered func(*ir.Func) bool
	// SharesReturns reports whether a function's returns may take a jump to share their code. So does that point.
	SharesReturns func(*ir.Func) bool

	compiledIn evaluator.Evaluator
	bisect     *bisect.Matcher // nil unless the bisect tool is running the build

	sessions    []*point.Session
	finishers   []func()
	attachments map[string][]byte
}

// New loads what the driver has prepared. CompiledIn is the main point's model under the aot backend, and otherwise nil.
func New(compiledIn evaluator.Evaluator) (*Host, error) {
	config, err := wire.ReadConfig()
	if err != nil {
		return nil, err
	}
	h := &Host{Config: config, Alignment: StockAlignment, compiledIn: compiledIn, attachments: make(map[string][]byte)}
	h.Reordered = func(*ir.Func) bool { return false }
	gc.WriteObject = h.writeObject
	h.bisect, err = bisect.New(h.Bisect)
	return h, err
}

// StockAlignment returns what the stock linker gives every function.
func StockAlignment(*obj.LSym) int64 {
	const usual = 16
	if arch := machine.For(buildcfg.GOARCH); arch != nil {
		return arch.Alignment().Fast
	}
	return usual
}

// Open returns a point's session, with the policy's model for it if there is one.
// The session takes part in any bisection, and its record ends up in the archive.
func (h *Host) Open(p *point.Point) (_ *point.Session, err error) {
	model := h.compiledIn
	if model == nil || p.Folder != "" {
		model, err = p.LoadModel()
		if err != nil {
			return nil, err
		}
	}
	session, err := p.Open(model, h.Config)
	session.Allow = h.allow
	h.sessions = append(h.sessions, session)
	return session, err
}

// OnFinish has finish called when every function is compiled, just before the export data is written.
func (h *Host) OnFinish(finish func()) { h.finishers = append(h.finishers, finish) }

// Attach adds data to the package's archive. It is for the functions given to [Host.OnFinish].
func (h *Host) Attach(name string, data []byte) { h.attachments[name] = data }

// writeObject takes the place of write, which is how the compiler writes its archive.
func (h *Host) writeObject(write func()) {
	for _, finish := range h.finishers {
		finish()
	}
	for _, session := range h.sessions {
		h.Attach(session.Point.Attachment(), session.Record.Bytes())
	}
	h.Attach(wire.QueriesAttachment, wire.Encode(h.queries()))
	write()

	archive, err := os.ReadFile(base.Flag.LowerO)
	if err == nil {
		archive, err = wire.Attach(archive, h.attachments)
	}
	if err == nil {
		err = os.WriteFile(base.Flag.LowerO, archive, 0o666)
	}
	if err != nil {
		base.Errorf("mlpolicy: %v", err)
	}
}
