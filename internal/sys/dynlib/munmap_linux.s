//go:build !cgo && !android && (amd64 || arm64)

#include "textflag.h"

TEXT munmapStub<>(SB), NOSPLIT|NOFRAME, $0-0
	JMP weft_munmap(SB)

GLOBL ·munmap(SB), RODATA, $8
DATA ·munmap(SB)/8, $munmapStub<>(SB)
