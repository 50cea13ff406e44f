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

type exportFlags struct {
	format string
	out    outputFlags
	filter logfile.Filter
}

func init() {
	f := new(exportFlags)
	cmd := &cobra.Command{
		Use:   "export [--format csv|jsonl|npz] [--out FILE] LOG...",
		Short: "Convert logs to CSV, JSON lines or NumPy arrays",
		Long: `Export writes one row for each observation: its context, its id, its features and any
reward. Every number reads back exactly.

` + logsHelp,
		Example: `  mlpolicy export --out build.npz build.log
  mlpolicy export --format jsonl --context main.main build.log | jq .callee_cost`,
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.format, "format", "", "csv, jsonl or npz (default: the extension of --out, or csv)")
	cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"csv", "jsonl", "npz"}, cobra.ShellCompDirectiveNoFileComp))
	f.out.add(cmd, "write to this `file`, not to standard output")
	addFilterFlags(cmd, &f.filter, "export only")
	root.AddCommand(cmd)
}

func (f *exportFlags) run(_ *cobra.Command, args []string) error {
	extension := strings.TrimPrefix(filepath.Ext(f.out.path), ".")
	name := strings.ToLower(cmp.Or(f.format, extension, "csv"))
	i := slices.IndexFunc(export.Formats, func(format export.Format) bool { return format.Name == name })
	if i < 0 {
		return usagef("unknown format %q: --format takes csv, jsonl or npz", name)
	}
	format := export.Formats[i]
	if name == "npz" && f.out.path == "" && term.IsTerminal(int(os.Stdout.Fd())) {
		return usagef("npz is binary: give --out a file")
	}
	paths, err := findLogs(args)
	if err != nil {
		return err
	}
	return f.out.write(format.Kind, paths, func(w io.Writer) (logfile.Cut, error) {
		logs, err := logfile.Join(paths)
		if err != nil {
			return nil, err
		}
		defer logs.Close()
		err = format.Write(w, logs, f.filter)
		return logs.Cut, err
	})
}
