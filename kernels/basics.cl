// The frame of a program, and the operations that every element type has.

//: program
#pragma OPENCL FP_CONTRACT OFF
#if $doubles
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))
#if $cpu
// Compilers for a real CPU know builtins that simulators and portable back ends do not.
#if defined(__SSE__) || defined(__aarch64__)
#define NATIVE
#endif
// With AVX-512, compilers load constants under a mask. While the mask is empty, that does not bring their
// page in, and each try takes a hundred times as long. So every group reads one constant first.
__constant int any_constant = 1;
#endif
typedef $S idx;

$definitions

typedef struct {
  $members
} arguments;

__kernel __attribute__((reqd_work_group_size($GROUP, 1, 1))) void fused(
    $pointers, const arguments args) {
  $unpacking
#if $cpu
  (void)*(volatile __constant int *)&any_constant;
#endif
  $statements
}

// Each batch has `batch_groups` groups in a row. Its loop sees only those, as `$GROUPID` of `$GROUPS`.
//: find_batch
const idx batch = (uint)get_group_id(0) / max((uint)batch_groups, 1u);
const size_t group_id = get_group_id(0) - batch * batch_groups, global_id = group_id * $GROUP + get_local_id(0);

//: zero plain = ($V)(0)

// Whether a comparison holds in any lane. Scalars give 1 where vectors give -1.
//: any scalar = $0
//: any cpu
INLINE bool $self($M mask) {
#if defined(NATIVE) && __has_builtin(__builtin_reduce_or)
  return __builtin_reduce_or(mask) < 0;
#else
  return any(mask);
#endif
}
//: any = any($0)

// Casts. `$A` is the target type.
//: convert cpu = __builtin_convertvector($0, $A)
//: convert = convert_$A($0)
//: count = convert_$A($0 & 1)
//: nonzero = @ne_elem($0, @zero)

// To this integer type from the floating type `$A`, as Rust's `as`. Drivers' own saturating
// conversions differ for NaN and at the ends of the range.
//: saturate
INLINE $V $self($A$N x) {
  const $A low = ($A)@first(@lowest), beyond = ($A)(@first(@highest) / 2 + 1) * 2;
  const $V whole = @truncated(x > low && x < beyond ? x : ($A$N)(0));
  return @if_else(@to_bool(x <= low), @lowest, @if_else(@to_bool(x >= beyond), @highest, whole));
}

// NVIDIA's own conversion of a `float` to 32 bits does just that.
//: saturate_float nvidia word
INLINE $V $self(float$N x) {
  $S values[$W];
#if $signed
  $each{asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(values[$l]) : "f"(x$.));}
#else
  $each{asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(values[$l]) : "f"(x$.));}
#endif
  return @from_array(values);
}

//: truncated cpu = __builtin_convertvector($0, $V)
//: truncated = convert_$V($0)

// A `bool` is held as a comparison of `int`s, whatever was compared.
//: to_bool cpu = __builtin_convertvector($0, $B)
//: to_bool = convert_$B($0)
//: from_bool cpu = __builtin_convertvector($0, $M)
//: from_bool = convert_$M($0)

//: choose plain = $0 ? $1 : $2
//: if_else byte = @from_bool($0) ? $1 : $2
// LLVM 16 miscompiles some choices between the results of bit operators for AVX-512, where it joins
// them into one instruction. A trip through memory keeps them apart; inline assembly crashes PoCL 5.
//: if_else cpu integer
INLINE $V $self($B mask, $V a, $V b) {
#ifdef __AVX512VL__
  volatile $V kept_a = a, kept_b = b;
  a = kept_a;
  b = kept_b;
#endif
  return @from_bool(mask) ? a : b;
}
//: if_else plain = @from_bool($0) ? $1 : $2

// A GPU has no narrow registers, and a comparison of narrow integers would cost it several conversions.
//: widened gpu narrow = convert_int$N($0)
//: widened = $0

// True is -1 in a vector, so `bool`s are not compared as numbers.
//: lt bool = !$0 & $1
//: le bool = !$0 | $1
//: gt bool = $0 & !$1
//: ge bool = $0 | !$1
//: lt = @to_bool(@widened($0) < @widened($1))
//: le = @to_bool(@widened($0) <= @widened($1))
//: gt = @to_bool(@widened($0) > @widened($1))
//: ge = @to_bool(@widened($0) >= @widened($1))
//: eq_elem plain = @to_bool(@widened($0) == @widened($1))
//: ne_elem plain = @to_bool(@widened($0) != @widened($1))

//: minimum bool = $0 & $1
//: maximum bool = $0 | $1
//: not bool = !$0
//: clamp = @minimum(@maximum($0, $1), $2)

//: bitand = $0 & $1
//: bitor = $0 | $1
//: bitxor = $0 ^ $1
//: re,conj plain = $0
//: im plain = @zero
//: sqr,norm_sqr plain = @mul($0, $0)

// The column of each lane. Lanes past the end repeat the last, so their addresses are valid too.
//: columns
INLINE $V $self(idx j, idx gap, int count) {
  const $V lane = ($V)($lanes{$l}), last = ($V)(count > 0 ? count - 1 : 0);
  return j + (lane < last ? lane : last) * gap;
}

// Between a value and its lanes: as values of width 1, or as elements in memory.
//: splat,spread plain = ($V)($0)
//: splat complex
INLINE $T $self($X x) { return @make(x.re, x.im); }

//: spread complex = @make($0.x, $0.y)

//: to_array
INLINE void $self($T x, $X *lanes) {
#if $complex
  $each{lanes[$l] = @one.make(x.re$., x.im$.);}
#else
  $each{lanes[$l] = x$.;}
#endif
}

//: from_array
INLINE $T $self(const $X *lanes) {
#if $complex
  return @make(($V)($lanes{lanes[$l].re}), ($V)($lanes{lanes[$l].im}));
#else
  return ($V)($lanes{lanes[$l]});
#endif
}

//: to_elements
INLINE void $self($T x, $E *elements) {
#if $complex
  $each{elements[$l] = ($E)(x.re$., x.im$.);}
#else
  $each{elements[$l] = x$.;}
#endif
}

//: from_elements bool
INLINE $T $self(const $E *elements) { return ($V)($lanes{elements[$l]}) != 0; }

//: from_elements
INLINE $T $self(const $E *elements) {
#if $complex
  return @make(($V)($lanes{elements[$l].x}), ($V)($lanes{elements[$l].y}));
#else
  return ($V)($lanes{elements[$l]});
#endif
}
