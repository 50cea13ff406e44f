//go:build !amd64 || purego

package kernels

var useAVX2, useAVX512 = false, false

func mapAVX2(*Map, *byte)                                 { panic("unreachable") }
func columnsAVX2(*Network, *byte, int, uint64)            { panic("unreachable") }
func columnsAVX512(*Network, *byte, int, uint64)          { panic("unreachable") }
func rowAVX2(*Network, *byte, int)                        { panic("unreachable") }
func rowAVX512(*Network, *byte, int)                      { panic("unreachable") }
func pairAVX2(*Network, *byte, int, int)                  { panic("unreachable") }
func pairAVX512(*Network, *byte, int, int)                { panic("unreachable") }
func argMaxAVX2([]float32) int                            { panic("unreachable") }
func argMaxInt32sAVX2([]int32) int                        { panic("unreachable") }
func int32sToFloatsAVX2(*float32, []int32)                { panic("unreachable") }
func int64sToInt32sAVX2(*int32, []int64)                  { panic("unreachable") }
func smallToFloatsAVX2(*float32, []int64) bool            { panic("unreachable") }
func withinAVX2([]int64, int64) bool                      { panic("unreachable") }
func zerosAVX2([]int64) uint64                            { panic("unreachable") }
func rankAVX2(*TreeTops, *float32, *uint8) bool           { panic("unreachable") }
func descendAVX2(_ *TreeTops, _ *int32, _, _, _ *uint8)   { panic("unreachable") }
func descendAVX512(_ *TreeTops, _ *int32, _, _, _ *uint8) { panic("unreachable") }
