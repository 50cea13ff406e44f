//go:build !purego

package kernels

import (
	"os"
	"strings"
)

// cpuid returns EBX and ECX for a leaf of the CPUID instruction.
func cpuid(leaf uint32) (b, c uint32)

// xcr0 returns the registers that the operating system saves.
func xcr0() uint32

//go:noescape
func columnsAVX512(s *Network, memory *byte, first int, live uint64)

//go:noescape
func rowAVX512(s *Network, memory *byte)

//go:noescape
func rowsAVX512(s *Network, memory *byte, first int, live uint64, count int) uint64

//go:noescape
func rankAVX512(t *TreeTops, row *float32, ranks *uint8) bool

//go:noescape
func descendAVX512(t *TreeTops, used *int32, slots, ranks, states *uint8)

// The assembly needs AVX2 and FMA. The compiler links this package, and can import neither x/sys/cpu nor internal/cpu.
var (
	useAsm    = hasAVX2() && allowed("avx2") && allowed("fma")
	useAVX512 = useAsm && hasAVX512() && allowed("avx512f")
)

// allowed heeds the setting with which Go's own packages leave out an extension: GODEBUG=cpu.avx512f=off.
func allowed(extension string) bool {
	settings := os.Getenv("GODEBUG")
	return !strings.Contains(settings, "cpu."+extension+"=off") && !strings.Contains(settings, "cpu.all=off")
}

func hasAVX2() bool {
	const (
		fmaPopcntXsaveAVX = 1<<12 | 1<<23 | 1<<27 | 1<<28 // leaf 1, ECX
		bmi1AVX2BMI2      = 1<<3 | 1<<5 | 1<<8            // leaf 7, EBX
		vectorState       = 1<<1 | 1<<2                   // XCR0
	)
	// A CPU with AVX has leaf 13, so there is no need to ask whether it has leaf 7.
	_, c := cpuid(1)
	if c&fmaPopcntXsaveAVX != fmaPopcntXsaveAVX || xcr0()&vectorState != vectorState {
		return false
	}
	b, _ := cpuid(7)
	return b&bmi1AVX2BMI2 == bmi1AVX2BMI2
}

// hasAVX512 also asks for VBMI2, to leave out the first CPUs with wide vectors, which slow their clocks for them.
func hasAVX512() bool {
	const (
		foundationDQBWVL = 1<<16 | 1<<17 | 1<<30 | 1<<31 // leaf 7, EBX
		vbmiVBMI2        = 1<<1 | 1<<6                   // leaf 7, ECX
		vectorState      = 1<<5 | 1<<6 | 1<<7            // XCR0
	)
	b, c := cpuid(7)
	return b&foundationDQBWVL == foundationDQBWVL && c&vbmiVBMI2 == vbmiVBMI2 && xcr0()&vectorState == vectorState
}
