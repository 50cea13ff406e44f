package main

// This file translates the vector instructions. A vector of AVX2 is two of NEON, so the kernels leave the
// last two free, and those four are the spares. A mask always has whole lanes set, and nothing
// relies on an instruction for half of a vector clearing the other half.

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A half is the number of a NEON register.
type half int

// The spares. An operand from memory is loaded into the first two.
const loaded, spare, spare2 half = 28, 30, 31

func (h half) String() string         { return fmt.Sprint("V", int(h)) }
func (h half) as(shape string) string { return h.String() + "." + shape }
func (h half) scalar() string         { return fmt.Sprint("F", int(h)) }

// addLanes is no instruction of amd64. It sums the int32s of a vector into a general register.
const addLanes = "VADDLANES"

// lanewise has the instructions that NEON has too, with the shape of their lanes.
var lanewise = map[string][2]string{
	"VADDPS": {"FADD"}, "VSUBPS": {"FSUB"}, "VMULPS": {"FMUL"}, "VDIVPS": {"FDIV"}, "VSQRTPS": {"FSQRT"},
	"VFMADD231PS": {"VFMLA", "S4"}, "VCVTDQ2PS": {"SCVTF"}, "VCVTTPS2DQ": {"FCVTZS"},
	"VANDPS": {"VAND", "B16"}, "VORPS": {"VORR", "B16"}, "VPOR": {"VORR", "B16"}, "VXORPS": {"VEOR", "B16"}, "VPXOR": {"VEOR", "B16"},
	"VPADDB": {"VADD", "B16"}, "VPADDD": {"VADD", "S4"}, "VPADDQ": {"VADD", "D2"}, "VPMAXSD": {"SMAX"},
	"VPSUBB": {"VSUB", "B16"}, "VPSUBD": {"VSUB", "S4"}, "VPSUBQ": {"VSUB", "D2"},
	"VPCMPEQB": {"VCMEQ", "B16"}, "VPCMPEQD": {"VCMEQ", "S4"}, "VPCMPEQQ": {"VCMEQ", "D2"}, "VPCMPGTB": {"CMGT"},
	"VPUNPCKHQDQ": {"VZIP2", "D2"},
}

// encodings has the instructions that Go 1.26 cannot assemble. Their lanes are of 32 bits, but for those of CMGT and SQXTNB.
var encodings = map[string]int{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FSQRT": 0x6ea1f800,
	"FCMEQ": 0x4e20e400, "FCMGE": 0x6e20e400, "FCMGT": 0x6ea0e400, "FRINTN": 0x4e218800, "FRINTM": 0x4e219800,
	"FCVTZS": 0x4ea1b800, "SCVTF": 0x4e21d800, "SMAX": 0x4ea06400, "CMGT": 0x4e203400, "BIC": 0x4e601c00, "NOT": 0x6e205800,
	"SQXTN": 0x0e614800, "SQXTN2": 0x4e614800, "SQXTNB": 0x0e214800, "SQXTNB2": 0x4e214800, "SSHR": 0x4f200400,
}

// neon emits an instruction on registers, which are in Go's order: the destination is last.
func (t *translator) neon(name, shape string, registers ...half) {
	word, isEncoded := encodings[name]
	var operands []string
	for i, r := range registers {
		word |= int(r) << []int{0, 5, 16}[len(registers)-1-i]
		if isEncoded {
			operands = append(operands, r.String())
		} else {
			operands = append(operands, r.as(shape))
		}
	}
	if isEncoded {
		name = fmt.Sprintf("WORD $%#08x // %s", word, name)
	}
	t.emit(name, operands...)
}

func (t *translator) move(from, to half) {
	if from != to {
		t.neon("VMOV", "B16", from, to)
	}
}

// choose sets dst to yes where the mask is set, and to no elsewhere.
func (t *translator) choose(mask, yes, no, dst half) {
	switch dst {
	case no:
		t.neon("VBIT", "B16", mask, yes, dst)
	case yes:
		t.neon("VBIF", "B16", mask, no, dst)
	default:
		t.move(mask, dst)
		t.neon("VBSL", "B16", no, yes, dst)
	}
}

// lowHalf returns the first register of a vector.
func lowHalf(op operand.Op) half {
	h := half(2 * op.(reg.Physical).PhysicalIndex())
	if h >= loaded {
		panic("a kernel uses too many vectors for arm64")
	}
	return h
}

// transfer loads or stores one half or two.
func (t *translator) transfer(m operand.Mem, h half, halves int, isLoad bool) {
	register, load, store := h.scalar(), "FMOVQ", "FMOVQ"
	if halves == 2 {
		register, load, store = "("+register+", "+(h+1).scalar()+")", "FLDPQ", "FSTPQ"
	}
	if isLoad {
		t.emit(load, t.memory(m), register)
	} else {
		t.emit(store, register, t.memory(m))
	}
}

func (t *translator) vector(opcode string, ops []operand.Op) {
	if opcode == "VZEROUPPER" || t.moveVector(opcode, ops) || t.crossLanes(opcode, ops) {
		return
	}
	constant, halves := 0, countHalves(ops)
	var v []half
	for _, op := range ops {
		switch op := op.(type) {
		case operand.Mem:
			t.transfer(op, loaded, halves, true)
			v = append(v, loaded)
		case reg.Register:
			v = append(v, lowHalf(op))
		default:
			constant = immediate(op)
		}
	}
	for range halves {
		t.oneHalf(opcode, constant, v)
		for i := range v {
			v[i]++
		}
	}
}

func countHalves(ops []operand.Op) int {
	for _, op := range ops {
		if operand.IsYMM(op) {
			return 2
		}
	}
	return 1
}

// oneHalf translates an instruction that treats both halves of its vectors alike.
func (t *translator) oneHalf(opcode string, constant int, v []half) {
	if same, ok := lanewise[opcode]; ok {
		t.neon(same[0], same[1], v...)
		return
	}
	dst, number := v[len(v)-1], fmt.Sprint("$", constant)
	switch opcode {
	case "VMOVAPS", "VMOVDQA":
		t.move(v[0], dst)
	case "VMAXPS": // NEON's own would differ for NaN and for zeros
		t.neon("FCMGT", "", v[0], v[1], spare)
		t.choose(spare, v[1], v[0], dst)
	case "VMINPS":
		t.neon("FCMGT", "", v[1], v[0], spare)
		t.choose(spare, v[1], v[0], dst)
	case "VBLENDVPS", "VPBLENDVB":
		t.choose(v[0], v[1], v[2], dst)
	case "VCMPPS":
		t.compare(operand.U8(constant), v[1], v[0], dst)
	case "VROUNDPS":
		t.neon(map[operand.U8]string{roundEven: "FRINTN", roundDown: "FRINTM"}[operand.U8(constant)], "", v...)
	case "VPANDN":
		t.neon("BIC", "", v[1], v[0], dst)
	case "VPSLLD":
		t.emit("VSHL", number, v[0].as("S4"), dst.as("S4"))
	case "VPSRLQ":
		t.emit("VUSHR", number, v[0].as("D2"), dst.as("D2"))
	case "VPSRAD": // its count lies where a register's number would
		t.neon("SSHR", "", half(32-constant), v[0], dst)
	case "VPSHUFB": // which heeds only the sign and the last four bits of an index
		t.emit("VMOVI", "$0x8f", spare.as("B16"))
		t.neon("VAND", "B16", v[0], spare, spare)
		t.emit("VTBL", spare.as("B16"), "["+v[1].as("B16")+"]", dst.as("B16"))
	case "VPACKSSDW", "VPACKSSWB":
		narrow := map[string]string{"VPACKSSDW": "SQXTN", "VPACKSSWB": "SQXTNB"}[opcode]
		t.neon(narrow, "", v[1], spare)
		t.neon(narrow+"2", "", v[0], spare)
		t.move(spare, dst)
	case "VSHUFPS":
		expect(constant, evenLanes)
		t.neon("VUZP1", "S4", v...)
	case "VPERMILPS":
		switch operand.U8(constant) {
		case swapPairs:
			t.emit("VEXT", "$8", v[0].as("B16"), v[0].as("B16"), dst.as("B16"))
		case swapNeighbours:
			t.neon("VREV64", "S4", v...)
		default:
			expect(constant, everyLane(constant%4))
			t.emit("VDUP", v[0].as(fmt.Sprintf("S[%d]", constant%4)), dst.as("S4"))
		}
	default:
		panic("no translation of " + opcode)
	}
}

func expect(constant int, want operand.U8) {
	if operand.U8(constant) != want {
		panic(fmt.Sprintf("no translation of the pattern %#x", constant))
	}
}

func (t *translator) compare(predicate operand.U8, x, y, dst half) {
	switch predicate {
	case equal:
		t.neon("FCMEQ", "", y, x, dst)
	case less:
		t.neon("FCMGT", "", x, y, dst)
	case greaterOrEqual:
		t.neon("FCMGE", "", y, x, dst)
	case notEqualOrNaN:
		t.neon("FCMEQ", "", y, x, dst)
		t.neon("NOT", "", dst, dst)
	default:
		expect(int(predicate), unordered)
		t.neon("FCMEQ", "", x, x, spare)
		t.neon("FCMEQ", "", y, y, dst)
		t.neon("VAND", "B16", spare, dst, dst)
		t.neon("NOT", "", dst, dst)
	}
}

// moveVector translates the loads and stores, and the instructions on one number. It reports whether opcode is one.
func (t *translator) moveVector(opcode string, ops []operand.Op) bool {
	first, last := ops[0], ops[len(ops)-1]
	from, isLoad := first.(operand.Mem)
	// number returns the register that has the first operand in its first lane.
	number := func(load string) half {
		if !isLoad {
			return lowHalf(first)
		}
		t.emit(load, t.memory(from), loaded.scalar())
		return loaded
	}
	switch opcode {
	case "VMOVUPS", "VMOVDQU":
		if isLoad {
			t.transfer(from, lowHalf(last), countHalves(ops), true)
		} else {
			t.transfer(last.(operand.Mem), lowHalf(first), countHalves(ops), false)
		}
	case "VMOVSS", "VMOVQ":
		name := func(op operand.Op) string {
			if operand.IsXMM(op) {
				return lowHalf(op).scalar()
			}
			return t.operand(op)
		}
		t.emit(map[string]string{"VMOVSS": "FMOVS", "VMOVQ": "FMOVD"}[opcode], name(first), name(last))
	case "VCVTSI2SSQ":
		t.emit("SCVTFS", t.value("MOVD", first), lowHalf(last).scalar())
	case "VSUBSS", "VMULSS":
		t.emit("F"+opcode[1:4]+"S", number("FMOVS").scalar(), lowHalf(ops[1]).scalar(), lowHalf(last).scalar())
	case "VINSERTPS":
		t.emit("FMOVS", t.memory(ops[1].(operand.Mem)), loaded.scalar())
		t.move(lowHalf(ops[2]), lowHalf(last))
		t.emit("VMOV", loaded.as("S[0]"), lowHalf(last).as(fmt.Sprintf("S[%d]", immediate(first)>>4)))
	case "VBROADCASTSS":
		t.splat(number("FMOVS").as("S[0]"), "S4", lowHalf(last))
	case "VPBROADCASTQ":
		t.splat(number("FMOVD").as("D[0]"), "D2", lowHalf(last))
	case "VPBROADCASTB":
		t.splat(t.value("MOVBU", first), "B16", lowHalf(last))
	case "VBROADCASTF128", "VBROADCASTI128":
		t.transfer(from, lowHalf(last), 1, true)
		t.move(lowHalf(last), lowHalf(last)+1)
	case "VPMOVZXBD":
		t.emit("VUXTL", number("FMOVD").as("B8"), spare.as("H8"))
		t.emit("VUXTL", spare.as("H4"), lowHalf(last).as("S4"))
		t.emit("VUXTL2", spare.as("H8"), (lowHalf(last) + 1).as("S4"))
	case "VPMOVZXDQ":
		t.emit("VUXTL2", lowHalf(first).as("S4"), (lowHalf(last) + 1).as("D2"))
		t.emit("VUXTL", lowHalf(first).as("S2"), lowHalf(last).as("D2"))
	default:
		return false
	}
	return true
}

func (t *translator) splat(from, shape string, dst half) {
	t.emit("VDUP", from, (dst + 1).as(shape))
	t.emit("VDUP", from, dst.as(shape))
}

// crossLanes translates the instructions that mix the halves of a vector. It reports whether opcode is one.
func (t *translator) crossLanes(opcode string, ops []operand.Op) bool {
	last := ops[len(ops)-1]
	switch opcode {
	case "VPERM2F128":
		expect(immediate(ops[0]), swapHalves)
		t.move(lowHalf(ops[2]), spare)
		t.move(lowHalf(ops[2])+1, lowHalf(last))
		t.move(spare, lowHalf(last)+1)
	case "VPERMPD":
		expect(immediate(ops[0]), swapMiddle)
		x := lowHalf(ops[1])
		t.neon("VZIP1", "D2", x+1, x, spare)
		t.neon("VZIP2", "D2", x+1, x, lowHalf(last)+1)
		t.move(spare, lowHalf(last))
	case "VEXTRACTI128":
		t.move(lowHalf(ops[1])+half(immediate(ops[0])), lowHalf(last))
	case "VINSERTF128":
		expect(immediate(ops[0]), 1)
		t.move(lowHalf(ops[1]), lowHalf(last)+1)
		t.move(lowHalf(ops[2]), lowHalf(last))
	case addLanes:
		t.neon("VADD", "S4", lowHalf(ops[0])+1, lowHalf(ops[0]), spare)
		t.emit("VADDV", spare.as("S4"), spare.String())
		t.emit("FMOVS", spare.scalar(), general(last))
	case "VMOVMSKPS": // each lane keeps its own bit, and those are added
		t.neon("VUZP1", "H8", lowHalf(ops[0])+1, lowHalf(ops[0]), spare)
		t.emit("VMOVQ", "$0x0008000400020001", "$0x0080004000200010", spare2.String())
		t.neon("VAND", "B16", spare2, spare, spare)
		t.emit("VADDV", spare.as("H8"), spare.String())
		t.emit("FMOVS", spare.scalar(), general(last))
	case "VPTEST", "VTESTPD": // of a vector with itself
		t.neon("VORR", "B16", lowHalf(last)+1, lowHalf(last), spare)
		t.emit("VMOV", spare.as("D[0]"), addressTemp)
		t.emit("VMOV", spare.as("D[1]"), operandTemp)
		t.emit("ORR", addressTemp, operandTemp)
		t.emit("TST", map[string]string{"VPTEST": operandTemp, "VTESTPD": "$(1<<63)"}[opcode], operandTemp)
		t.held = ""
	default:
		return false
	}
	return true
}
