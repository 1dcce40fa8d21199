// The colour spaces that measures read.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace pcl_ga {

struct Rgb {
  int red, green, blue;
};

// Opponent channels of log colour, in which a gain per channel is a constant shift.
struct Light {
  float lightness, redness, blueness;
};

struct Lab {
  float l, a, b;
};

template <typename Function>
std::array<float, 256> per_level(Function function) {
  std::array<float, 256> table;
  for (int level = 0; level < 256; ++level) table[level] = float(function(level));
  return table;
}

constexpr double kDarkLevel = 48;  // tames noise and a drifting black level in dark pixels
inline const auto kLogLevel = per_level([](int level) { return std::log1p(level / kDarkLevel); });
inline const float kLightnessOfWhite = kLogLevel[255];
inline const auto kLinearLevel = per_level([](int level) {
  const double value = level / 255.;
  return value > 0.04045 ? std::pow((value + 0.055) / 1.055, 2.4) : value / 12.92;
});

// Of three log levels.
inline Light light_of(float red, float green, float blue) {
  return {(red + green + blue) / 3, red - green, blue - (red + green) / 2};
}

inline Light light_of(Rgb color) {
  return light_of(kLogLevel[color.red], kLogLevel[color.green], kLogLevel[color.blue]);
}

// sRGB to CIELab under D65.
inline Lab lab(Rgb color) {
  const auto response = [&](float red, float green, float blue) {
    const float value = red * kLinearLevel[color.red] + green * kLinearLevel[color.green] +
                        blue * kLinearLevel[color.blue];
    return value > 0.008856f ? std::cbrt(value) : 7.787f * value + 16.f / 116;
  };
  const float x = response(0.433953f, 0.376219f, 0.189828f);
  const float y = response(0.212671f, 0.715160f, 0.072169f);
  const float z = response(0.017758f, 0.109477f, 0.872765f);
  return {116 * y - 16, 500 * (x - y), 200 * (y - z)};
}

inline int bin_of(float share, int bins) { return std::clamp(int(share * bins), 0, bins - 1); }

// Integer division, exact at these sizes, in a form that vectorises. 0 / 0 is 0.
inline int quotient(int dividend, int divisor) {
  return int(float(dividend) / float(std::max(divisor, 1)));
}

inline int brightest(Rgb c) { return std::max(c.red, std::max(c.green, c.blue)); }
inline int chroma(Rgb c) { return brightest(c) - std::min(c.red, std::min(c.green, c.blue)); }

inline int hue_bin(Rgb c, int bins) {
  const int sixth = chroma(c);  // the hue circle is 6 * chroma long
  const int hue = c.red == brightest(c)     ? c.green - c.blue
                  : c.green == brightest(c) ? c.blue - c.red + 2 * sixth
                                            : c.red - c.green + 4 * sixth;
  return quotient((hue < 0 ? hue + 6 * sixth : hue) * bins, 6 * sixth);
}

inline int saturation_bin(Rgb c, int bins) {
  return std::min(quotient(chroma(c) * bins, brightest(c)), bins - 1);
}

}  // namespace pcl_ga
