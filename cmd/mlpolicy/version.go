package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

func init() {
	root.Version = fmt.Sprintf("%s %s %s/%s", gotool.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print mlpolicy's version",
		Example: "  mlpolicy version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("mlpolicy version", root.Version)
			return err
		},
	})
}
