package plan

// This file is the compiler's only way to a plan, and the driver's only way to know which lines mattered.
//
// The driver keeps compiled packages across edits to the plan, and warns of lines that match nothing.
// For both it must know which lines apply to a package. It cannot tell that from their text, since a package
// also compiles other packages' generic functions, and wrappers with names such as go.(*struct{T}).M.
// So the compiler's [Reader] notes every query that it is given, and the driver puts the same queries
// to the same matcher. Where two plans give the same answers, the compiler cannot tell them apart.

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A Table holds the lines of a plan that name code, arranged for looking up.
type Table struct {
	Patterns Patterns
	Calls    map[symbol.ID]Verb
}

// Table returns the table of the result of [Plan.For].
func (p Plan) Table() Table {
	// The reflect lines are for the linker, and an edit to them must compile nothing.
	rules := slices.DeleteFunc(p.Canonical(), func(e Entry) bool { return e.Verb == Reflect })
	t := Table{Patterns: rules.Patterns(), Calls: make(map[symbol.ID]Verb)}
	for _, e := range rules {
		if e.Kind == Call {
			t.Calls[e.ID()] = e.Verb
		}
	}
	return t
}

// Queries lists all that one run of the compiler looked up in its plan.
type Queries struct {
	Funcs []FuncName
	Calls []symbol.ID
}

// A FuncName is a package's import path, and the plain name of a function within it.
type FuncName struct{ Package, Name string }

// Answers returns the verb of each line that matches any of the queries, by the line's [Entry.ID].
func (t Table) Answers(q Queries) map[symbol.ID]Verb {
	answers := make(map[symbol.ID]Verb)
	for _, f := range q.Funcs {
		for _, e := range t.Patterns.Match(f.Package, f.Name) {
			answers[e.ID()] = e.Verb
		}
	}
	for _, id := range q.Calls {
		if verb, ok := t.Calls[id]; ok {
			answers[id] = verb
		}
	}
	return answers
}

// A Reader looks up functions and calls in a table, and notes the queries. It is safe for concurrent use.
type Reader struct {
	table   Table
	mu      sync.Mutex
	queries Queries
}

// NewReader returns a reader that has had no queries yet.
func NewReader(t Table) *Reader { return &Reader{table: t} }

// Func returns the lines that cover a function, in the order of [Patterns.Match].
func (r *Reader) Func(pkg, name string) Plan {
	f := FuncName{pkg, symbol.PlainName(name)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queries.Funcs = append(r.queries.Funcs, f)
	return r.table.Patterns.Match(f.Package, f.Name)
}

// Has reports whether any line has a verb. That is no query, so it may only spare the compiler work that would change nothing.
func (r *Reader) Has(verb Verb) bool { return Plan(r.table.Patterns).First(verb) != "" }

// Call returns what the plan says of one call, or "".
func (r *Reader) Call(id symbol.ID) Verb {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queries.Calls = append(r.queries.Calls, id)
	return r.table.Calls[id]
}

// Queries returns each query once. They are sorted, since the compiler's workers ask in no fixed order.
func (r *Reader) Queries() Queries {
	r.mu.Lock()
	defer r.mu.Unlock()
	funcs := slices.SortedFunc(slices.Values(r.queries.Funcs), func(a, b FuncName) int {
		return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Name, b.Name))
	})
	calls := slices.Sorted(slices.Values(r.queries.Calls))
	return Queries{slices.Compact(funcs), slices.Compact(calls)}
}
