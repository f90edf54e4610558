// Written by scripts/coefficients.py. Change that script, not this file.

//: PI = $pick{0x1.921fb6p+1, 0x1.921fb54442d18p+1}
//: PI_2 = $pick{-0x1.777a5cp-24, 0x1.1a62633145c07p-53}
//: HALF_PI = $pick{0x1.921fb6p+0, 0x1.921fb54442d18p+0}
//: HALF_PI_2 = $pick{-0x1.777a5cp-25, 0x1.1a62633145c07p-54}
//: HALF_PI_3 = $pick{-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110}
//: TWO_OVER_PI = $pick{0x1.45f306p-1, 0x1.45f306dc9c883p-1}
//: SQRT_HALF = $pick{0x1.6a09e6p-1, 0x1.6a09e667f3bcdp-1}
//: THIRD = $pick{0x1.555556p-2, 0x1.5555555555555p-2}
//: THIRD_2 = $pick{-0x1.555556p-27, 0x1.5555555555555p-56}
//: LN_2 = $pick{0x1.62e43p-1, 0x1.62e42fefa39efp-1}
//: LN_2_2 = $pick{-0x1.05c61p-29, 0x1.abc9e3b39803fp-56}
//: LN_10 = $pick{0x1.26bb1cp+1, 0x1.26bb1bbb55516p+1}
//: LN_10_2 = $pick{-0x1.12aabap-25, -0x1.f48ad494ea3e9p-53}
//: LN_SQRT_TAU = $pick{0x1.d67f1cp-1, 0x1.d67f1c864beb5p-1}
//: LN_SQRT_TAU_2 = $pick{0x1.0c97d6p-26, -0x1.65b5a1b7ff5dfp-55}
//: LOG2_E = $pick{0x1.715476p+0, 0x1.71547652b82fep+0}
//: LOG2_E_2 = $pick{0x1.4ae0cp-26, 0x1.777d0ffda0d24p-56}
//: LOG10_E = $pick{0x1.bcb7b2p-2, 0x1.bcb7b1526e50ep-2}
//: LOG10_E_2 = $pick{-0x1.5b235ep-27, 0x1.95355baaafad3p-57}
//: LOG10_2 = $pick{0x1.344136p-2, 0x1.34413509f79ffp-2}
//: LOG10_2_2 = $pick{-0x1.ec10cp-27, -0x1.9dc1da994fd21p-59}
//: TAN_EIGHTH = $pick{0x1.a8p-2, 0x1.a8p-2}
//: EIGHTH = $pick{0x1.91fde8p-2, 0x1.91fde7cd0c662p-2}
//: EIGHTH_2 = $pick{-0x1.979ccep-29, 0x1.1074188054b53p-56}
//: ERFC_PIVOT = $pick{0x1.8p+1, 0x1.8p+1}
//: STIRLING_START = $pick{0x1.4p+3, 0x1.4p+3}

// (sin s - s) / s^3, of s^2
//: sin_tail single
INLINE $V $self($V x) {
  $V p = ($V)(-0x1.9a862p-13);
  p = @fma(p, x, ($V)(0x1.110ba8p-7));
  p = @fma(p, x, ($V)(-0x1.555552p-3));
  return p;
}

// (cos s - 1 + s^2/2) / s^4, of s^2
//: cos_tail single
INLINE $V $self($V x) {
  $V p = ($V)(0x1.9ba27p-16);
  p = @fma(p, x, ($V)(-0x1.6c126cp-10));
  p = @fma(p, x, ($V)(0x1.555554p-5));
  return p;
}

// (exp r - 1 - r) / r^2
//: exp_tail single
INLINE $V $self($V x) {
  $V p = ($V)(0x1.a12a42p-13);
  p = @fma(p, x, ($V)(0x1.6d492p-10));
  p = @fma(p, x, ($V)(0x1.1110ep-7));
  p = @fma(p, x, ($V)(0x1.5554e4p-5));
  p = @fma(p, x, ($V)(0x1.555556p-3));
  p = @fma(p, x, ($V)(0x1p-1));
  return p;
}

// (2 atanh s - 2s) / s^3, of s^2
//: ln_tail single
INLINE $V $self($V x) {
  $V p = ($V)(0x1.2eebdap-2);
  p = @fma(p, x, ($V)(0x1.997c1p-2));
  p = @fma(p, x, ($V)(0x1.55555cp-1));
  return p;
}

// (atan s - s) / s^3, of s^2
//: atan_tail single
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(-0x1.38de56p-9);
  even = @fma(even, xx, ($V)(-0x1.25dc12p-5));
  even = @fma(even, xx, ($V)(-0x1.6295f8p-4));
  even = @fma(even, xx, ($V)(-0x1.246cd2p-3));
  even = @fma(even, xx, ($V)(-0x1.555554p-2));
  $V odd = ($V)(0x1.ba9f66p-7);
  odd = @fma(odd, xx, ($V)(0x1.0001c6p-4));
  odd = @fma(odd, xx, ($V)(0x1.c3f168p-4));
  odd = @fma(odd, xx, ($V)(0x1.99983cp-3));
  return @fma(odd, x, even);
}

// (asin s - s) / s^3, of s^2
//: asin_tail single
INLINE $V $self($V x) {
  $V p = ($V)(0x1.37fe16p-5);
  p = @fma(p, x, ($V)(0x1.b311d2p-6));
  p = @fma(p, x, ($V)(0x1.70a6bcp-5));
  p = @fma(p, x, ($V)(0x1.332732p-4));
  p = @fma(p, x, ($V)(0x1.55555ep-3));
  return p;
}

// 1/5 + u/7 + u^2/9 + ...
//: odd_tail single
INLINE $V $self($V x) {
  $V p = ($V)(0x1.6dd92cp-4);
  p = @fma(p, x, ($V)(0x1.c772ccp-4));
  p = @fma(p, x, ($V)(0x1.2492cep-3));
  p = @fma(p, x, ($V)(0x1.999998p-3));
  return p;
}

// erf s / s, of s^2
//: erf_ratio single
INLINE $V $self($V x) {
  $V p = ($V)(0x1.4a569p-14);
  p = @fma(p, x, ($V)(-0x1.a45088p-11));
  p = @fma(p, x, ($V)(0x1.54127p-8));
  p = @fma(p, x, ($V)(-0x1.b7fabap-6));
  p = @fma(p, x, ($V)(0x1.ce2d1p-4));
  p = @fma(p, x, ($V)(-0x1.81273ep-2));
  p = @fma(p, x, ($V)(0x1.20dd74p+0));
  return p;
}

// (1 + 2x) exp(x^2) erfc x, of (x - 3) / (x + 3)
//: erfc_scaled single
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(-0x1.22cc6p-12);
  even = @fma(even, xx, ($V)(0x1.056b76p-9));
  even = @fma(even, xx, ($V)(-0x1.85c77ap-6));
  even = @fma(even, xx, ($V)(-0x1.e88a7p-4));
  even = @fma(even, xx, ($V)(-0x1.85a154p-5));
  even = @fma(even, xx, ($V)(0x1.40c522p+0));
  $V odd = ($V)(-0x1.a28f44p-11);
  odd = @fma(odd, xx, ($V)(0x1.521778p-9));
  odd = @fma(odd, xx, ($V)(0x1.17bafp-4));
  odd = @fma(odd, xx, ($V)(0x1.098424p-3));
  odd = @fma(odd, xx, ($V)(-0x1.15c08ap-3));
  return @fma(odd, x, even);
}

// (1 / gamma(1 + t) - 1) / t
//: gamma_tail single
INLINE $V $self($V x) {
  $V p = ($V)(-0x1.20b78ap-10);
  p = @fma(p, x, ($V)(0x1.d1d31ap-8));
  p = @fma(p, x, ($V)(-0x1.3b9e7ap-7));
  p = @fma(p, x, ($V)(-0x1.598a58p-5));
  p = @fma(p, x, ($V)(0x1.551274p-3));
  p = @fma(p, x, ($V)(-0x1.5817cp-5));
  p = @fma(p, x, ($V)(-0x1.4fcf4p-1));
  p = @fma(p, x, ($V)(0x1.2788dp-1));
  return p;
}

// x times the remainder of Stirling's formula, of 1 / x^2
//: stirling_tail single
INLINE $V $self($V x) {
  $V p = ($V)(-0x1.6b0e2ep-9);
  p = @fma(p, x, ($V)(0x1.555552p-4));
  return p;
}

// (sin s - s) / s^3, of s^2
//: sin_tail double
INLINE $V $self($V x) {
  $V p = ($V)(0x1.5de39d488d0ap-33);
  p = @fma(p, x, ($V)(-0x1.ae5f9aa7710c2p-26));
  p = @fma(p, x, ($V)(0x1.71de372800934p-19));
  p = @fma(p, x, ($V)(-0x1.a01a019e2c432p-13));
  p = @fma(p, x, ($V)(0x1.1111111110a37p-7));
  p = @fma(p, x, ($V)(-0x1.5555555555554p-3));
  return p;
}

// (cos s - 1 + s^2/2) / s^4, of s^2
//: cos_tail double
INLINE $V $self($V x) {
  $V p = ($V)(-0x1.90561cea1c05ep-37);
  p = @fma(p, x, ($V)(0x1.1eeb30adc0883p-29));
  p = @fma(p, x, ($V)(-0x1.27e4f9e087cc8p-22));
  p = @fma(p, x, ($V)(0x1.a01a019f22f1ap-16));
  p = @fma(p, x, ($V)(-0x1.6c16c16c168a9p-10));
  p = @fma(p, x, ($V)(0x1.5555555555555p-5));
  return p;
}

// (exp r - 1 - r) / r^2
//: exp_tail double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(0x1.1f75aba0b19e4p-29);
  even = @fma(even, xx, ($V)(0x1.27e4da1a3bf07p-22));
  even = @fma(even, xx, ($V)(0x1.a01a01a741b3cp-16));
  even = @fma(even, xx, ($V)(0x1.6c16c16c16212p-10));
  even = @fma(even, xx, ($V)(0x1.5555555555556p-5));
  even = @fma(even, xx, ($V)(0x1p-1));
  $V odd = ($V)(0x1.af52906239de4p-26);
  odd = @fma(odd, xx, ($V)(0x1.71ddffef9e7b1p-19));
  odd = @fma(odd, xx, ($V)(0x1.a01a01aca0134p-13));
  odd = @fma(odd, xx, ($V)(0x1.111111110ff87p-7));
  odd = @fma(odd, xx, ($V)(0x1.5555555555557p-3));
  return @fma(odd, x, even);
}

// (2 atanh s - 2s) / s^3, of s^2
//: ln_tail double
INLINE $V $self($V x) {
  $V p = ($V)(0x1.2b6776a1bf0b9p-3);
  p = @fma(p, x, ($V)(0x1.39fd25d62ab23p-3));
  p = @fma(p, x, ($V)(0x1.7462be245eae3p-3));
  p = @fma(p, x, ($V)(0x1.c71c62c42db89p-3));
  p = @fma(p, x, ($V)(0x1.2492492e0b70cp-2));
  p = @fma(p, x, ($V)(0x1.99999999951f5p-2));
  p = @fma(p, x, ($V)(0x1.5555555555558p-1));
  return p;
}

// (atan s - s) / s^3, of s^2
//: atan_tail double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(-0x1.a359b96a4eee4p-13);
  even = @fma(even, xx, ($V)(-0x1.ca3677db66678p-9));
  even = @fma(even, xx, ($V)(-0x1.fd0e4de8fed9p-7));
  even = @fma(even, xx, ($V)(-0x1.00390504e9f2fp-5));
  even = @fma(even, xx, ($V)(-0x1.5d02278205cc7p-5));
  even = @fma(even, xx, ($V)(-0x1.aebbb1647a168p-5));
  even = @fma(even, xx, ($V)(-0x1.110fff599e4d2p-4));
  even = @fma(even, xx, ($V)(-0x1.745d15ee35819p-4));
  even = @fma(even, xx, ($V)(-0x1.24924924753ecp-3));
  even = @fma(even, xx, ($V)(-0x1.5555555555555p-2));
  $V odd = ($V)(0x1.2f07811f9f6e9p-16);
  odd = @fma(odd, xx, ($V)(0x1.1325b2f8964bep-10));
  odd = @fma(odd, xx, ($V)(0x1.123baedb61abdp-7));
  odd = @fma(odd, xx, ($V)(0x1.843f4bca23369p-6));
  odd = @fma(odd, xx, ($V)(0x1.3328700bb8169p-5));
  odd = @fma(odd, xx, ($V)(0x1.841dcf603a209p-5));
  odd = @fma(odd, xx, ($V)(0x1.e1d0239d392a6p-5));
  odd = @fma(odd, xx, ($V)(0x1.3b1399d1dcdc7p-4));
  odd = @fma(odd, xx, ($V)(0x1.c71c71bb00a6cp-4));
  odd = @fma(odd, xx, ($V)(0x1.999999999962p-3));
  return @fma(odd, x, even);
}

// (asin s - s) / s^3, of s^2
//: asin_tail double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(0x1.d72b2bc8155f8p-6);
  even = @fma(even, xx, ($V)(0x1.1d189408314eep-6));
  even = @fma(even, xx, ($V)(0x1.52420b04b37bep-7));
  even = @fma(even, xx, ($V)(0x1.c9cf07674736ap-7));
  even = @fma(even, xx, ($V)(0x1.6e8bb1c8209a2p-6));
  even = @fma(even, xx, ($V)(0x1.6db6db6e31f13p-5));
  even = @fma(even, xx, ($V)(0x1.5555555555556p-3));
  $V odd = ($V)(-0x1.e6aaa8a0a04ccp-7);
  odd = @fma(odd, xx, ($V)(0x1.65a9c4dfcf8b2p-8));
  odd = @fma(odd, xx, ($V)(0x1.782651caa6547p-7));
  odd = @fma(odd, xx, ($V)(0x1.1c4d35cf95421p-6));
  odd = @fma(odd, xx, ($V)(0x1.f1c71c1db0623p-6));
  odd = @fma(odd, xx, ($V)(0x1.3333333332ecap-4));
  return @fma(odd, x, even);
}

// 1/5 + u/7 + u^2/9 + ...
//: odd_tail double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(0x1.75c8568d67951p-5);
  even = @fma(even, xx, ($V)(0x1.e1ea1ccaa87aap-5));
  even = @fma(even, xx, ($V)(0x1.3b13b0962d1ddp-4));
  even = @fma(even, xx, ($V)(0x1.c71c71c724b99p-4));
  even = @fma(even, xx, ($V)(0x1.9999999999999p-3));
  $V odd = ($V)(0x1.afc8892e202bbp-5);
  odd = @fma(odd, xx, ($V)(0x1.1111055c2f751p-4));
  odd = @fma(odd, xx, ($V)(0x1.745d174677503p-4));
  odd = @fma(odd, xx, ($V)(0x1.249249249247bp-3));
  return @fma(odd, x, even);
}

// erf s / s, of s^2
//: erf_ratio double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(0x1.d76af6ca49787p-27);
  even = @fma(even, xx, ($V)(0x1.b981d78881a5dp-20));
  even = @fma(even, xx, ($V)(0x1.f9a2be4f731a1p-14));
  even = @fma(even, xx, ($V)(0x1.565bccfa44156p-8));
  even = @fma(even, xx, ($V)(0x1.ce2f21a040f66p-4));
  even = @fma(even, xx, ($V)(0x1.20dd750429b6dp+0));
  $V odd = ($V)(-0x1.ac9585a44fe29p-31);
  odd = @fma(odd, xx, ($V)(-0x1.5c131500d3f88p-23));
  odd = @fma(odd, xx, ($V)(-0x1.f4ca838adb73bp-17));
  odd = @fma(odd, xx, ($V)(-0x1.c02db0665e53dp-11));
  odd = @fma(odd, xx, ($V)(-0x1.b82ce31203772p-6));
  odd = @fma(odd, xx, ($V)(-0x1.812746b0379c1p-2));
  return @fma(odd, x, even);
}

// (1 + 2x) exp(x^2) erfc x, of (x - 3) / (x + 3)
//: erfc_scaled double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(-0x1.1ea071178c0c7p-28);
  even = @fma(even, xx, ($V)(0x1.1a33442e07ed3p-25));
  even = @fma(even, xx, ($V)(-0x1.19a09eb46a2a6p-23));
  even = @fma(even, xx, ($V)(0x1.76e0d1fde72e8p-22));
  even = @fma(even, xx, ($V)(-0x1.86b2e29c56f55p-21));
  even = @fma(even, xx, ($V)(0x1.4c11dcc4579p-18));
  even = @fma(even, xx, ($V)(-0x1.b9122b30303fcp-14));
  even = @fma(even, xx, ($V)(0x1.ef1bdc9097e32p-10));
  even = @fma(even, xx, ($V)(-0x1.8574c40abb1eap-6));
  even = @fma(even, xx, ($V)(-0x1.e88b803a4c9d5p-4));
  even = @fma(even, xx, ($V)(-0x1.85a15c58aa3a2p-5));
  even = @fma(even, xx, ($V)(0x1.40c522d7e4987p+0));
  $V odd = ($V)(-0x1.20d182cb7cca6p-27);
  odd = @fma(odd, xx, ($V)(0x1.8941f851689b1p-24));
  odd = @fma(odd, xx, ($V)(-0x1.4497535bb4487p-21));
  odd = @fma(odd, xx, ($V)(0x1.d0e37c6579c08p-19));
  odd = @fma(odd, xx, ($V)(-0x1.5129c347acffbp-16));
  odd = @fma(odd, xx, ($V)(0x1.065989623e022p-13));
  odd = @fma(odd, xx, ($V)(-0x1.98db48895895ap-11));
  odd = @fma(odd, xx, ($V)(0x1.4b884e02fb2a3p-9));
  odd = @fma(odd, xx, ($V)(0x1.17ca287813599p-4));
  odd = @fma(odd, xx, ($V)(0x1.098366a5b3e76p-3));
  odd = @fma(odd, xx, ($V)(-0x1.15c084bb9e8ep-3));
  return @fma(odd, x, even);
}

// (1 / gamma(1 + t) - 1) / t
//: gamma_tail double
INLINE $V $self($V x) {
  const $V xx = x * x;
  $V even = ($V)(0x1.587b60365da9dp-28);
  even = @fma(even, xx, ($V)(0x1.30416ea9b7847p-20));
  even = @fma(even, xx, ($V)(-0x1.51cee1a906495p-16));
  even = @fma(even, xx, ($V)(-0x1.c364fd536b7dcp-13));
  even = @fma(even, xx, ($V)(0x1.d919c5277eedep-8));
  even = @fma(even, xx, ($V)(-0x1.59af103c33b0fp-5));
  even = @fma(even, xx, ($V)(-0x1.5815e8fa27051p-5));
  even = @fma(even, xx, ($V)(0x1.2788cfc6fb619p-1));
  $V odd = ($V)(-0x1.af689b732b9c4p-23);
  odd = @fma(odd, xx, ($V)(-0x1.5027f37f4e366p-20));
  odd = @fma(odd, xx, ($V)(0x1.0c8aa7bf921fep-13));
  odd = @fma(odd, xx, ($V)(-0x1.31711368048fcp-10));
  odd = @fma(odd, xx, ($V)(-0x1.3b4af283815d5p-7));
  odd = @fma(odd, xx, ($V)(0x1.5512320b439c2p-3));
  odd = @fma(odd, xx, ($V)(-0x1.4fcf4026afa2bp-1));
  return @fma(odd, x, even);
}

// x times the remainder of Stirling's formula, of 1 / x^2
//: stirling_tail double
INLINE $V $self($V x) {
  $V p = ($V)(0x1.a1790a7663b66p-11);
  p = @fma(p, x, ($V)(-0x1.37defae216983p-11));
  p = @fma(p, x, ($V)(0x1.a019d1f694befp-11));
  p = @fma(p, x, ($V)(-0x1.6c16c16849f31p-9));
  p = @fma(p, x, ($V)(0x1.555555555553cp-4));
  return p;
}
