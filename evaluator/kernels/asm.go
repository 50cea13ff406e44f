//go:build (amd64 || arm64) && !purego

package kernels

// These are in AVX2 on amd64, and in NEON on arm64.

//go:noescape
func mapAsm(s *Map, memory *byte)

//go:noescape
func columnsAsm(s *Network, memory *byte, first int, live uint64)

//go:noescape
func rowAsm(s *Network, memory *byte)

//go:noescape
func rowsAsm(s *Network, memory *byte, first int, live uint64, count int) uint64

//go:noescape
func argMaxAsm(row []float32) int

//go:noescape
func argMaxInt32sAsm(row []int32) int

//go:noescape
func int32sToFloatsAsm(dst *float32, src []int32)

//go:noescape
func int64sToInt32sAsm(dst *int32, src []int64)

//go:noescape
func smallToFloatsAsm(dst *float32, src []int64) bool

//go:noescape
func withinAsm(src []int64, last int64) bool

//go:noescape
func zerosAsm(src []int64) uint64

//go:noescape
func rankAsm(t *TreeTops, row *float32, ranks *uint8) bool

//go:noescape
func descendAsm(t *TreeTops, used *int32, slots, ranks, states *uint8)
