package main

import (
	"fmt"
	"io"

	"github.com/mlpolicy/mlpolicy/internal/logs/inspect"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// printTrees is the part of inspect that only a model with decision trees has.
func printTrees(w io.Writer, t *inspect.Trees) {
	if t == nil {
		return
	}
	const shown = 10 // --json has them all
	fmt.Fprintf(w, "\n%s of depth up to %d, with %s on %s\n",
		counted(t.Count, "tree"), t.Depth, counted(t.Splits, "split"), counted(len(t.Features), "feature"))
	printTable(w, "feature that matters most\timportance\tsplits", t.Features[:min(shown, len(t.Features))], func(f inspect.Importance) string {
		return fmt.Sprintf("%s\t%.1f%%\t%d", logfile.Printable(f.Name), 100*f.Share, f.Splits)
	})
}
