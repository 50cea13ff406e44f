package main

// This file is the command "mlpolicy clean", which empties the cache.

import (
	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/cache"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "clean",
		Short: "Delete the patched compilers and optimized models in the cache",
		Long: `Clean empties mlpolicy's cache: $MLPOLICY_CACHE, or else "mlpolicy" in Go's build cache.
Go's own entries there are left alone.`,
		Example: "  mlpolicy clean",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return cache.Clean() },
	})
}
