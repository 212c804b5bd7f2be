"""Says what limits.c must do to bound a case's time from below."""

import math

from bench.cases import Case

WIDTHS = {"int8": 1, "uint8": 1, "bfloat16": 2, "int32": 4, "float32": 4, "float64": 8}

# These read one or two arrays, and write one of the same size.
MAPS = {
    **dict.fromkeys(("axpy", "integer_axpy", "blend", "difference", "addT", "flipped_add"), 2),
    **dict.fromkeys(("gelu", "softmax", "layernorm", "cumsum", "cumsum0", "cumsum1"), 1),
}

# These read one array, and shorten this axis of it.
REDUCTIONS = {"sum": 0, "sum0": 0, "sum1": 1, "argmax1": 1, "sum_middle": 1, "max_middle": 1}

# A result this many times smaller than its input is not counted.
NEGLIGIBLE = 32

# A product with fewer multiply-adds than this for each element of its inputs waits for memory.
INTENSITY = 16


def job(case: Case) -> str | None:
    """Returns a line for limits.c, less the name, or None if the case has no simple limit."""
    if case.mode or case.group in ("tiny", "linalg", "fft"):
        return None
    width, sizes = WIDTHS[case.dtype], [math.prod(shape) for shape in case.shapes]
    if case.formula in MAPS:
        return f"move {MAPS[case.formula]} {sizes[0] * width} 1"
    if case.formula in REDUCTIONS:
        length = case.shapes[0][REDUCTIONS[case.formula]]
        return f"move 1 {sizes[0] * width} {length if length < NEGLIGIBLE else 0}"
    count = multiply_adds(case)
    if count is None or not case.dtype.startswith("float"):
        return None
    if count >= INTENSITY * sum(sizes):
        return f"fma {count} {width} 0"
    if len(case.shapes[0]) == 3:  # stacks of square matrices
        return f"move 2 {sizes[0] * width} 1"
    return f"move 1 {sum(sizes) * width} 0"


def multiply_adds(case: Case) -> int | None:
    size, last = math.prod(case.shapes[0]), case.shapes[-1]
    match case.formula:
        case "matmul" | "matmul_ATB":
            return size * (last[-1] if len(last) > 1 else 1)
        case "matmul_ABT" | "nearest_direct" | "nearest_gemm":
            return size * last[0]
        case "attention":
            return 2 * size * last[1]
    return None
