//go:build unix

package optimize

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// fenced returns an evaluator whose memory ends at a page that faults, which checks the assembly's bounds.
func fenced(t *testing.T, p *interp.Program) *interp.Evaluator {
	size := roundUp(p.Size, 8)
	end := roundUp(size, os.Getpagesize())
	pages, err := unix.Mmap(-1, 0, end+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Munmap(pages) })
	require.NoError(t, unix.Mprotect(pages[end:], unix.PROT_NONE))

	ev := interp.New(p)
	ev.Memory = append(pages[end-size:end-size], ev.Memory...)
	offsets := p.Offsets
	for _, ports := range [][]evaluator.Port{ev.Inputs(), ev.Outputs()} {
		for i, port := range ports {
			ports[i].Tensor, err = tensor.Wrap(port.Spec(), ev.Memory[offsets[i]:][:port.Spec().Size()])
			require.NoError(t, err)
		}
		offsets = offsets[len(ports):]
	}
	return ev
}
