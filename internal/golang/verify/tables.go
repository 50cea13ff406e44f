package verify

// The promise about the tables that only the runtime reads. The linker lets those overlap, so one that
// was cut too short would go on with another's bytes, and end early or give values that make no sense.

// The numbers of two kinds of PCDATA, and the range of the values of the first.
const (
	safePointTable, stackMapTable = 0, 1
	leastSafePoint, mostSafePoint = -5, -1
)

func checkTables(c *comparison, f *findings) {
	inParallel(c.ours.funcs, func(_ int, fn *function) {
		if fn.Assembly {
			return
		}
		f.checked.Add(1)
		for kind, table := range fn.Lookups {
			if len(table) > 0 && int(table[len(table)-1].End) < len(fn.Code) {
				f.breach(fn.Name, "its table %d of PCDATA ends before its code does", kind)
			}
			for _, run := range table {
				if kind == safePointTable && (run.Value < leastSafePoint || run.Value > mostSafePoint) {
					f.breach(fn.Name, "it has a safe point of the unknown kind %d", run.Value)
				}
				if kind == stackMapTable && (run.Value < -1 || run.Value > 0 && run.Value >= fn.StackMaps) {
					f.breach(fn.Name, "it asks for map %d of its stack, and has %d", run.Value, fn.StackMaps)
				}
			}
		}
	})
}
