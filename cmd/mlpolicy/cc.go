package main

import (
	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
)

// clangPolicy is the bundled policy for clang.
const clangPolicy = "clang-size"

func init() {
	var options clang.Options
	cmd := &cobra.Command{
		Use:   "cc [flags] clang [arguments]",
		Short: "Run a stock clang with MLGO policies",
		Long: `Cc runs clang with models for its inlining, register eviction and register priority
decisions. It needs no special build of LLVM: Debian's clang-19 and clang-22 work.

The bundled policy clang-size makes programs smaller than -Oz does. With -flto and lld it
decides in the link, for C and C++. Without -flto it leaves C to clang. The bundled
clang-evict, for --evict, leaves fewer loads, stores and copies in code at -O2.

From the first word that is not one of these flags, the command is clang's, untouched.
So cc can stand in CC and CXX, or be CMake's compiler launcher. With -flto, run the
link through cc too.`,
		Example: `  mlpolicy cc --inline clang-size clang++-22 -Oz -c main.cc
  make CC="mlpolicy cc --inline default --log $PWD/logs clang-22" CFLAGS=-Oz`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("name the compiler to run, such as clang-22")
			}
			if options.Plan != "" && options.Inline == "" {
				options.Inline = clangPolicy
			}
			hasModel := options.Inline+options.Evict+options.Priority != ""
			if !hasModel && options.LogDir == "" {
				return usagef("name a model with --inline, --evict or --priority, before the compiler")
			}
			if !hasModel {
				options.Inline = host.Default
			}
			return childExit(clang.Run(options, args))
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&options.Inline, "inline", "", "the `MODEL` that decides what to inline, or \""+host.Default+"\" for clang's own heuristic")
	flags.StringVar(&options.Evict, "evict", "", "the `MODEL` that decides which value gives up its register when none is free")
	flags.StringVar(&options.Priority, "priority", "", "the `MODEL` that decides the order in which values get registers")
	flags.StringVar(&options.LogDir, "log", "", "write a log for each compilation and decision point into `DIR`; alone, it logs clang's own inlining")
	flags.StringVar(&options.Plan, "plan", "", "in a link with -flto, follow the plan in `FILE`, which tune --link wrote")
	root.AddCommand(cmd)
}
