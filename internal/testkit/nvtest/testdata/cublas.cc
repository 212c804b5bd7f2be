// cuBLAS: handles and one product.
#include <cublas_v2.h>

#include <bit>

#include "state.h"

constexpr size_t kHandleCost = 16384;

struct Blas : Object {
  CUstream stream = nullptr;
  bool tf32 = false;
};

// as_blas gives a failure of the driver one of cuBLAS's codes.
template <class F>
static auto as_blas(cublasStatus_t code, F f) {
  try {
    return f();
  } catch (const Failure &failure) {
    throw Failure{code, failure.reason};
  }
}

static shared_ptr<Blas> own_blas(cublasHandle_t handle) {
  auto blas = find<Blas>(handle, CUBLAS_STATUS_NOT_INITIALIZED);
  REQUIRE(blas->context == current_or_null(), CUBLAS_STATUS_EXECUTION_FAILED, "the handle's context is not current");
  return blas;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  API(cublasStatus_t, {
    auto context = as_blas(CUBLAS_STATUS_NOT_INITIALIZED, current);
    out(handle, CUBLAS_STATUS_INVALID_VALUE);
    auto blas = std::make_shared<Blas>();
    as_blas(CUBLAS_STATUS_ALLOC_FAILED, [&] { adopt(context, blas, kHandleCost); });
    *handle = cublasHandle_t(blas->id);
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  API(cublasStatus_t, {
    auto blas = own_blas(handle);
    finish(*blas->context);
    destroy(blas);
  });
}

cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version) {
  API(cublasStatus_t, {
    if (handle) find<Blas>(handle, CUBLAS_STATUS_NOT_INITIALIZED);
    out(version, CUBLAS_STATUS_INVALID_VALUE) = CUBLAS_VERSION;
  });
}

static shared_ptr<Stream> blas_stream(CUstream handle) {
  return as_blas(CUBLAS_STATUS_EXECUTION_FAILED, [&] { return own_stream(handle); });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  API(cublasStatus_t, {
    auto blas = own_blas(handle);
    blas_stream(stream);
    blas->stream = stream;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  API(cublasStatus_t, {
    auto blas = own_blas(handle);
    int base = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    REQUIRE(base == CUBLAS_DEFAULT_MATH || base == CUBLAS_PEDANTIC_MATH || base == CUBLAS_TF32_TENSOR_OP_MATH,
            CUBLAS_STATUS_INVALID_VALUE, "the mode is unknown or deprecated");
    blas->tf32 = base == CUBLAS_TF32_TENSOR_OP_MATH;
  });
}

// Matrices is a batch of column-major operands, after any transposition.
struct Matrices {
  cudaDataType type;
  int64_t rows, columns, leading, stride;
  bool transposed = false;
  Span span;

  int64_t element() const { return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2; }
  int64_t offset(int64_t batch, int64_t i, int64_t j) const { return element() * (batch * stride + (transposed ? j + i * leading : i + j * leading)); }

  void check_leading() const {
    REQUIRE(leading >= std::max<int64_t>(1, transposed ? columns : rows), CUBLAS_STATUS_INVALID_VALUE, "a leading dimension is too small");
  }

  void place(const Context &context, const void *pointer, int count) {
    REQUIRE(uintptr_t(pointer) % element() == 0, CUBLAS_STATUS_INVALID_VALUE, "a matrix is misaligned");
    int64_t last = offset(count - 1, 0, 0), low = std::min<int64_t>(0, last);
    size_t size = std::abs(last) + offset(0, rows - 1, columns - 1) + element();
    span = as_blas(CUBLAS_STATUS_INVALID_VALUE, [&] { return device_span(context, uintptr_t(pointer) + low, size); });
    span.bytes -= low;
  }

  // overlap tells whether two of the batch share an element. They may interleave.
  bool overlap(int count) const {
    for (int64_t apart = 1; apart < count; apart++) {
      auto [j, i] = std::div(apart * std::abs(stride), leading);
      if ((j < columns && i < rows) || (j + 1 < columns && leading - i < rows)) return true;
    }
    return false;
  }

  double load(int batch, int i, int j, bool tf32 = false) const {
    const char *at = span.bytes + offset(batch, i, j);
    if (type == CUDA_R_64F) return *(double *)at;
    if (type == CUDA_R_16F) return double_from_half(*(uint16_t *)at);
    if (type == CUDA_R_16BF) return std::bit_cast<float>(uint32_t(*(uint16_t *)at) << 16);
    float x = *(float *)at;
    return tf32 && std::isfinite(x) ? std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~0x1fffu) : x;
  }
};

// multiply sums in Wide, a type with more precision than the result's.
template <class Result, class Wide>
static void multiply(const Matrices &a, const Matrices &b, const Matrices &c, int count, double alpha, double beta, bool tf32) {
  for (auto *m : {&a, &b, &c}) require_live(m->span);
  size_t k = alpha == 0 ? 0 : a.columns;
  std::vector<double> rows(c.rows * k), column(k);
  for (int batch = 0; batch < count; batch++) {
    for (size_t at = 0; at < rows.size(); at++) rows[at] = a.load(batch, at / k, at % k, tf32);
    for (int j = 0; j < c.columns; j++) {
      for (size_t l = 0; l < k; l++) column[l] = b.load(batch, l, j, tf32);
      for (int i = 0; i < c.rows; i++) {
        Wide sum = 0;
        for (size_t l = 0; l < k; l++) sum += Wide(rows[i * k + l]) * column[l];
        *(Result *)(c.span.bytes + c.offset(batch, i, j)) = alpha * sum + (beta == 0 ? 0 : Wide(beta) * c.load(batch, i, j));
      }
    }
  }
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, int k,
                                          const void *alpha, const void *a_pointer, cudaDataType a_type, int lda, long long a_stride,
                                          const void *b_pointer, cudaDataType b_type, int ldb, long long b_stride, const void *beta,
                                          void *c_pointer, cudaDataType c_type, int ldc, long long c_stride, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  API(cublasStatus_t, {
    auto blas = own_blas(handle);
    auto stream = blas_stream(blas->stream);
    REQUIRE(unsigned(a_op) <= CUBLAS_OP_C && unsigned(b_op) <= CUBLAS_OP_C, CUBLAS_STATUS_INVALID_VALUE, "unknown operation");
    REQUIRE(m >= 0 && n >= 0 && k >= 0 && count >= 0, CUBLAS_STATUS_INVALID_VALUE, "a size is negative");
    REQUIRE(count <= 65535, CUBLAS_STATUS_NOT_SUPPORTED, "some versions go wrong on so large a batch");
    REQUIRE(algorithm == CUBLAS_GEMM_DEFAULT || algorithm == CUBLAS_GEMM_DEFAULT_TENSOR_OP, CUBLAS_STATUS_NOT_SUPPORTED, "the algorithm is not the default");
    bool doubles = compute == CUBLAS_COMPUTE_64F && a_type == CUDA_R_64F && c_type == CUDA_R_64F;
    bool halves = a_type == CUDA_R_16F || a_type == CUDA_R_16BF;
    bool singles = c_type == CUDA_R_32F && (compute == CUBLAS_COMPUTE_32F ? halves || a_type == CUDA_R_32F : compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a_type == CUDA_R_32F);
    REQUIRE(a_type == b_type && (doubles || singles), CUBLAS_STATUS_NOT_SUPPORTED, "the types do not go together");
    auto scalar = [&](const void *pointer) -> double {
      REQUIRE(pointer && uintptr_t(pointer) < kDeviceBase, CUBLAS_STATUS_INVALID_VALUE, "alpha or beta is not on the host");
      return doubles ? *(double *)pointer : *(float *)pointer;
    };
    double scale = scalar(alpha), keep = scalar(beta);

    Matrices a{a_type, m, k, lda, a_stride, a_op != CUBLAS_OP_N}, b{b_type, k, n, ldb, b_stride, b_op != CUBLAS_OP_N}, c{c_type, m, n, ldc, c_stride};
    for (auto *matrices : {&a, &b, &c}) matrices->check_leading();
    if (!m || !n || !count) return;
    if (k) a.place(*blas->context, a_pointer, count), b.place(*blas->context, b_pointer, count);
    c.place(*blas->context, c_pointer, count);
    REQUIRE(!c.overlap(count), CUBLAS_STATUS_INVALID_VALUE, "the results overlap");
    bool tf32 = blas->tf32 || compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    enqueue_kernel(stream, [=] { (doubles ? multiply<double, long double> : multiply<float, double>)(a, b, c, count, scale, keep, tf32); });
  });
}
