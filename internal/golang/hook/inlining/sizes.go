//go:build mlpolicy_hook

package inlining

import (
	"encoding/json"
	"internal/abi"
	"reflect"
	"slices"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/typecheck"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// measureSizes returns what training needs in the package's archive beside the record.
// It runs when every function has been compiled.
func (p *point) measureSizes() []byte {
	var sizes []*wire.Size
	families := make(map[*ir.Func]*wire.Size)
	for _, fn := range typecheck.Target.Funcs {
		if fn.LSym == nil || fn.LSym.Func() == nil || fn.LSym.Size == 0 || fn.ABIWrapper() {
			continue
		}
		outer := fn
		// The linker keeps the literals in package variables one by one.
		for outer.ClosureParent != nil && !outer.ClosureParent.IsPackageInit() {
			outer = outer.ClosureParent
		}
		size := families[outer]
		if size == nil {
			size = &wire.Size{Name: host.FullName(outer), Symbol: outer.Linksym().Name}
			families[outer], sizes = size, append(sizes, size)
		}
		if fn != outer {
			size.Literals = append(size.Literals, host.FullName(fn))
		}
		bytes, slack := linkedSize(fn.LSym, int(p.host.Alignment(fn.LSym)))
		size.Bytes += bytes
		size.Slack += slack
	}
	data, _ := json.Marshal(sizes) // strings and integers cannot fail
	return data
}

// linkedSize returns the bytes that a function adds to a stripped binary: its code and its tables.
func linkedSize(sym *obj.LSym, alignment int) (size, slack int) {
	const (
		header     = 88 // its entry in the function table, with the offsets of its own tables
		inlineNode = 16
		common     = 12 // the linker merges equal tables, and those as short as this nearly always have a twin
	)
	pcln := &sym.Func().Pcln
	nodes := reflect.ValueOf(pcln.InlTree).FieldByName("nodes").Len() // the tree has no method for it
	code := max(int(sym.Size)+alignment/2, alignment, abi.MINFUNC)    // with the mean padding
	padded := max((int(sym.Size)+alignment-1)/alignment*alignment, abi.MINFUNC)
	size, slack = code+header+inlineNode*nodes, padded-code
	for _, table := range slices.Concat([]*obj.LSym{pcln.Pcsp, pcln.Pcfile, pcln.Pcline, pcln.Pcinline}, pcln.Pcdata, pcln.Funcdata) {
		if table != nil && len(table.P) > common {
			size += len(table.P)
		}
	}
	return size, slack
}
