// PTX's conversions of float16, which make every NaN the canonical one.
#include <bit>

#include "state.h"

float double_from_half(unsigned short bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  if (exponent == 31 && fraction) return std::bit_cast<float>(0x7fffffff);
  float size = exponent == 31 ? INFINITY : exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
  return bits >> 15 ? -size : size;
}

unsigned short double_to_half(float x) {
  if (std::isnan(x)) return 0x7fff;
  int sign = std::signbit(x) << 15;
  x = fabsf(x);
  if (x >= 65520) return sign | 0x7c00;
  // The rounded significand's leading bit, or its carry, adds to the exponent.
  int exponent = std::max(ilogbf(x), -14);
  return sign | (((exponent + 14) << 10) + int(rintf(ldexpf(x, 10 - exponent))));
}
