//go:build !amd64 || purego

package kernels

var useAVX512 = false

func columnsAVX512(*Network, *byte, int, uint64)          { panic("unreachable") }
func rowAVX512(*Network, *byte)                           { panic("unreachable") }
func rowsAVX512(*Network, *byte, int, uint64, int) uint64 { panic("unreachable") }
func rankAVX512(*TreeTops, *float32, *uint8) bool         { panic("unreachable") }
func descendAVX512(_ *TreeTops, _ *int32, _, _, _ *uint8) { panic("unreachable") }
