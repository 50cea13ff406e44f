package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mlpolicy/mlpolicy/internal/logs/export"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

func init() {
	var (
		name   string
		out    outputFlags
		filter logfile.Filter
	)
	cmd := &cobra.Command{
		Use:   "export [--format csv|jsonl|npz] [--out FILE] LOG...",
		Short: "Convert logs to CSV, JSON lines or NumPy arrays",
		Long: `Export writes one row for each observation: its context, its id, its features and any
reward. Every number reads back exactly.

` + logsHelp,
		Example: `  mlpolicy export --out build.npz build.log
  mlpolicy export --format jsonl --context main.main build.log | jq .callee_cost`,
	}
	cmd.Flags().StringVar(&name, "format", "", "csv, jsonl or npz (default: the extension of --out, or csv)")
	cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"csv", "jsonl", "npz"}, cobra.ShellCompDirectiveNoFileComp))
	out.add(cmd, "write to this `file`, not to standard output")
	addFilterFlags(cmd, &filter, "export only")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name = strings.ToLower(cmp.Or(name, strings.TrimPrefix(filepath.Ext(out.path), "."), "csv"))
		i := slices.IndexFunc(export.Formats, func(f export.Format) bool { return f.Name == name })
		if i < 0 {
			return usagef("unknown format %q: --format takes csv, jsonl or npz", name)
		}
		if name == "npz" && out.path == "" && term.IsTerminal(int(os.Stdout.Fd())) {
			return usagef("npz is binary: give --out a file")
		}
		paths, err := findLogs(args)
		if err != nil {
			return err
		}
		return out.write(export.Formats[i].Kind, paths, func(w io.Writer) (logfile.Cut, error) {
			logs, err := logfile.Join(paths)
			if err != nil {
				return nil, err
			}
			defer logs.Close()
			err = export.Formats[i].Write(w, logs.Header, logs.Rows(filter))
			return logs.Cut, err
		})
	}
	root.AddCommand(cmd)
}
