package main

// This file is "mlpolicy tune --link", which runs the search for a link by clang and shows its progress.

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/llvm/tune"
	"github.com/mlpolicy/mlpolicy/internal/progress"
)

func tuneLink(cmd *cobra.Command, args []string, o tune.Options, asJSON bool) error {
	switch {
	case len(args) > 0:
		return usagef("--link takes the whole command as one word: put it in quotes, along with %q", args[0])
	case strings.TrimSpace(o.Command) == "":
		return usagef("--link needs a command")
	case o.Out == "":
		return usagef("--link needs --out, the file for the plan")
	case cmd.Flags().Changed("profile") || cmd.Flags().Changed("backend"):
		return usagef("--profile and --backend are for Go, and not for --link")
	}
	o.Policy = cmp.Or(o.Policy, clangPolicy)
	start, shown := time.Now(), 0
	o.Report = func(s tune.Status) {
		show := progress.Show
		if s.Best != shown {
			show = progress.Note
		}
		show("link %d, %v: the best so far is %d bytes, %s against the stock %d", s.Links, time.Since(start).Round(time.Second), s.Best, change(s.Stock, s.Best), s.Stock)
		shown = s.Best
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	status, err := tune.Run(ctx, o)
	progress.Clear()
	if err != nil {
		return err
	}
	return printResult(status, asJSON, printTunedLink)
}

func printTunedLink(w io.Writer, s tune.Status) {
	fmt.Fprintf(w, "stock  %d bytes\n", s.Stock)
	fmt.Fprintf(w, "model  %d bytes  %s\n", s.Model, change(s.Stock, s.Model))
	fmt.Fprintf(w, "tuned  %d bytes  %s\n", s.Best, change(s.Stock, s.Best))
	fmt.Fprintf(w, "%s has %s, after %s in %s\n", s.Plan, counted(s.Entries, "tuned line"), counted(s.Tried, "trial"), counted(s.Links, "link"))
	if !s.Converged {
		fmt.Fprintln(w, "there is more to try: the same command goes on from this plan")
	}
}
