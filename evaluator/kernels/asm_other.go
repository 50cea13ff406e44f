//go:build (!amd64 && !arm64) || purego

package kernels

var useAsm = false

func mapAsm(*Map, *byte)                               { panic("unreachable") }
func columnsAsm(*Network, *byte, int, uint64)          { panic("unreachable") }
func rowAsm(*Network, *byte)                           { panic("unreachable") }
func rowsAsm(*Network, *byte, int, uint64, int) uint64 { panic("unreachable") }
func argMaxAsm([]float32) int                          { panic("unreachable") }
func argMaxInt32sAsm([]int32) int                      { panic("unreachable") }
func int32sToFloatsAsm(*float32, []int32)              { panic("unreachable") }
func int64sToInt32sAsm(*int32, []int64)                { panic("unreachable") }
func smallToFloatsAsm(*float32, []int64) bool          { panic("unreachable") }
func withinAsm([]int64, int64) bool                    { panic("unreachable") }
func zerosAsm([]int64) uint64                          { panic("unreachable") }
func rankAsm(*TreeTops, *float32, *uint8) bool         { panic("unreachable") }
func descendAsm(_ *TreeTops, _ *int32, _, _, _ *uint8) { panic("unreachable") }
