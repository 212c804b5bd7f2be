package amd64

import (
	"slices"
	"strings"
)

// form is an instruction's operands in Intel's order, as the manuals give them.
//
// An operand's first letter is where it is encoded: r in ModRM.reg, s in the extra
// source, and in ModRM.rm b for a register, a for an address and m for either. Its
// second is the kind of register: v for a whole vector, h for half of one, x and y
// for 16 and 32 bytes, k for a mask, d and q for general ones of 4 and 8 bytes.
// A lone i is an immediate, and iv an immediate that names a vector.
type form struct {
	operands []string
	lengths  []int
	masks    bool // in the EVEX encoding
}

var forms = func() map[*opcode]form {
	all := make(map[*opcode]form)
	add := func(operands string, lengths []int, masks bool, list ...*opcode) {
		for _, o := range list {
			all[o] = form{strings.Fields(operands), lengths, masks}
		}
	}
	both := func(pairs ...pair) (list []*opcode) {
		for _, p := range pairs {
			list = slices.Concat(list, p[:])
		}
		return slices.DeleteFunc(list, func(o *opcode) bool { return o == nil })
	}
	every, wide, only16, only32, only64 := []int{16, 32, 64}, []int{32, 64}, []int{16}, []int{32}, []int{64}
	const masked, unmasked = true, false

	add("rv sv mv", every, masked, both(vadd, vsub, vmul, vdiv, vmin, vmax, vfmadd132, vfmadd213, vfmadd231)...)
	add("rv sv mv", every, masked, both(vpadd, vpsub, vpmull, vpmins, vpminu, vpmaxs, vpmaxu, vpsllv, vpsrlv, vpsrav)...)
	add("rv sv mv", every, masked, both(vpcmpeq, vpcmpgt, vpblendm)...)
	add("rv sv mv", every, masked, vpmuludq, vpand, vpor, vpxor, vpshufb, vpermi2d)
	add("rv sv mv", every, masked, vpmaddwd, vpdpbusd, vpdpwssd, vdpbf16ps)
	add("rv bv i", every, masked, vpsraw, vpsrlw)
	add("rv mh", every, masked, vpmovsxbw, vpmovzxbw)
	add("rv sv mv", wide, masked, vpermd)
	add("rv sv mv i", every, masked, vshufps, vpblendd)
	add("rv sv mv i", wide, masked, vperm2i128, vshufi32x4)
	add("rv sv mv iv", every, unmasked, vblendvps, vpblendvb)
	add("rv sv mx", every, masked, vpsllv.of(2), vpsrlv.of(2), vpsrav.of(2))
	add("rv sv mv", every, unmasked, vpsadbw)
	add("rk sv mv i", every, masked, both(vcmp, vpcmp, vpcmpu)...)
	add("rv bv i", every, masked, both(vpsll, vpsrl, vpsra)...)
	add("rv mv i", every, masked, append(both(vround), vpshufd)...)
	add("rv mv i", wide, masked, vpermq)

	add("rv mv", every, masked, append(both(vsqrt), vcvtdq2ps, vcvttps2dq, vcvtqq2pd, vcvttpd2qq, vmovupsLoad, vmovdqu8Load)...)
	add("rv mh", every, masked, vcvtdq2pd, vcvtps2pd, vcvttps2qq, vcvtph2ps, vpmovsxwd, vpmovsxdq, vpmovzxwd, vpmovzxdq)
	add("rh mv", every, masked, vcvttpd2dq, vcvtpd2ps, vcvtqq2ps)
	add("rv mx", every, masked, vpmovsxbd, vpmovzxbd, vpbroadcast[1], vpbroadcast[2], vpbroadcast[4], vpbroadcast[8])
	add("mv rv", every, masked, vmovupsStore, vmovdqu8Store)
	add("rv mv", every, masked, both(vmovdqu)...)
	add("rv sv av", every, unmasked, vpmaskmovd)
	add("av rv", every, unmasked, vmovntps)
	add("mh rv", every, masked, vpmovdw, vpmovwb)
	add("mx rv", every, masked, vpmovdb)
	add("mh rv i", every, masked, vcvtps2ph)

	add("rd bv", every, unmasked, both(vmovmsk)...)
	add("rv bd", every, masked, vpbroadcastGeneral[0])
	add("rv bq", every, masked, vpbroadcastGeneral[1])
	add("rx md", only16, unmasked, vmovIn[0])
	add("rx mq", only16, unmasked, vmovIn[1])
	add("md rx", only16, unmasked, vmovOut[0])
	add("mq rx", only16, unmasked, vmovOut[1])
	add("rx sx md i", only16, unmasked, vinsert[1], vinsert[2], vinsert[4])
	add("rx sx mq i", only16, unmasked, vinsert[8])
	add("rv sv mx i", wide, masked, vinsert[16])
	add("rv sv my i", only64, masked, vinsert[32])
	add("md rx i", only16, unmasked, vextract[1], vextract[2], vextract[4])
	add("mq rx i", only16, unmasked, vextract[8])
	add("mx rv i", wide, masked, vextract[16])
	add("my rv i", only64, masked, vextract[32])

	add("rk mk", only16, unmasked, kmovwLoad, kmovqLoad)
	add("ak rk", only16, unmasked, kmovqStore)
	add("rd bk", only16, unmasked, kmovwGeneral)
	add("rk bk", only16, unmasked, knotq)
	add("rk bk i", only16, unmasked, kshiftrw)
	add("rk sk bk", only32, unmasked, kandq, korq, kxorq, kunpckbw)
	return all
}()

// evexNames has the instructions that AVX-512 renames.
var evexNames = map[string]string{
	"vpand": "vpandd", "vpor": "vpord", "vpxor": "vpxord",
	"vroundps": "vrndscaleps", "vroundpd": "vrndscalepd",
	"vinserti128": "vinserti32x4", "vextracti128": "vextracti32x4",
}
