// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//
// A block's counter is its number and its stream, and its key is the seed. It yields four `f32`s or two
// 64-bit values, for positions that lie 256 apart, as the lanes of a GPU's item do. So a value depends on
// nothing but its position, whatever the device or the loop.

//: block
typedef struct { uint$N a, b, c, d; } $self;

//: to_real cpu = __builtin_convertvector(as_int$N($0), $V)
//: to_real = convert_$V($0)

//: philox
INLINE @block $self(ulong$N position, ulong$N stream, ulong seed) {
  // Each word is the low half of a 64-bit lane, which is how vector units multiply them.
  const ulong word = 0xFFFFFFFFul;
  ulong$N a = position, b = position >> 32, c = stream, d = stream >> 32;
  uint low = (uint)seed, high = (uint)(seed >> 32);
#pragma unroll
  for (int round = 0; round < 10; round++) {
    const ulong$N p = (a & word) * 0xD2511F53ul, q = (c & word) * 0xCD9E8D57ul;
    a = q >> 32 ^ b ^ (ulong)low;
    c = p >> 32 ^ d ^ (ulong)high;
    b = q;
    d = p;
    low += 0x9E3779B9u;
    high += 0xBB67AE85u;
  }
  const @block x = {@narrow(a), @narrow(b), @narrow(c), @narrow(d)};
  return x;
}

//: SHARE_BITS = $pick{2, 1}

// The n-th fraction of a block, in [0, 1): the top 24 bits of a word, or the top 53 of two.
// `spare` gets what the bits after those would add.
//: fraction
INLINE $V $self(@block x, uint$N n, $V *spare) {
#if $single
  const uint$N word = n < 2u ? n == 0u ? x.a : x.b : n == 2u ? x.c : x.d;
  *spare = (@to_real(word & 255u) + 0.5) * 0x1p-32;
  return @to_real(word >> 8) * 0x1p-24;
#else
  const uint$N high = n == 0u ? x.a : x.c, low = n == 0u ? x.b : x.d;
  *spare = (@to_real(low & 2047u) + 0.5) * 0x1p-64;
  return @to_real(high >> 5) * 0x1p-27 + @to_real((high & 31u) << 21 | low >> 11) * 0x1p-53;
#endif
}

//: of_uniform
INLINE $V $self(@block x, uint$N n) {
  $V spare;
  return @fraction(x, n, &spare);
}

// Box and Muller's method makes two values of each two fractions. With its spare bits, the radius
// reaches 6.7 deviations in single precision and 9.4 in double.
//: of_normal
INLINE $V $self(@block x, uint$N n) {
  $V spare;
  const $C unit = @cis_small((@fraction(x, n | 1u, &spare) - 0.5) * (2.0 * @PI));
  const $V coarse = @fraction(x, n & ~1u, &spare);
  return @sqrt(-2.0 * @ln(coarse + spare)) * @if_else((n & 1u) == 0u, unit.re, unit.im);
}

//: joined = @widen($0) << 32 | @widen($1)
//: of_bits
INLINE $V $self(@block x, uint$N n) { return @joined(n == 0u ? x.a : x.c, n == 0u ? x.b : x.d); }

// The high half of a 128-bit product. A CPU's `mul_hi` is a call for each lane.
//: high_product cpu
INLINE $V $self($V a, $V b) {
  const ulong word = 0xFFFFFFFFul;
  const $V cross = (a >> 32) * (b & word) + ((a & word) * (b & word) >> 32);
  return (a >> 32) * (b >> 32) + (cross >> 32) + ((a & word) * (b >> 32) + (cross & word) >> 32);
}
//: high_product = mul_hi($0, $1)

// A few values of the 64 bits would make some results likelier than others. Those are drawn again,
// from blocks whose numbers have the attempt in their top 16 bits, which no position reaches.
//: without_bias
RARE $V $self($V bits, $V position, $V stream, ulong seed, ulong choices) {
  const ulong surplus = -choices % choices;
  for (ulong attempt = 1; @any(bits * choices < surplus); attempt++) {
    const @block x = @philox(@block_number(position) | attempt << 48, stream, seed);
    bits = bits * choices < surplus ? @bits.of(x, @place_in_block(position)) : bits;
  }
  return bits;
}

// A number below `choices`, where 0 stands for 2^64, by Lemire's method (2019).
//: below
INLINE $V $self($V bits, $V position, $V stream, ulong seed, ulong choices) {
  if (choices == 0) return bits;
  if (@any(bits * choices < choices)) bits = @without_bias(bits, position, stream, seed, choices);
  return @high_product(bits, ($V)(choices));
}

//: block_number = $0 >> (8 + @SHARE_BITS) << 8 | ($0 & 255ul)
//: place_in_block = @narrow($0 >> 8) & ((1u << @SHARE_BITS) - 1u)

//: uniform = @uniform.draw($0, $1, @first($2), $3)
//: normal = @normal.draw($0, $1, @first($2), $3)
//: integers = @below(@bits.draw($0, $1, @first($2), $4), $0, $1, @first($2), @first($3))

// A CPU comes back to a block 256 positions later, so it remembers the values of the last 256.
//: memo
typedef struct { ulong$N numbers; $V values[1 << @SHARE_BITS]; } $self;

//: new_memo
@memo memo$n[256 / $W];
for (int n = 0; n < 256 / $W; n++) memo$n[n].numbers = ~0ul;

//: draw cpu
INLINE $V $self(ulong$N position, ulong$N stream, ulong seed, @memo *memos) {
  const ulong$N numbers = @block_number(position);
  const uint$N places = @place_in_block(position);
  if (!memos) return @with.of(@philox(numbers, stream, seed), places);
  @memo *memo = memos + numbers.s0 % 256 / $W;
  if (@any(@from_bool(@to_bool(memo->numbers != numbers)))) {
    const @block x = @philox(numbers, stream, seed);
    memo->numbers = numbers;
#pragma unroll
    for (uint n = 0; n < 1 << @SHARE_BITS; n++) memo->values[n] = @with.of(x, n);
  }
  $V value = memo->values[0];
#pragma unroll
  for (uint n = 1; n < 1 << @SHARE_BITS; n++) value = @if_else(places == n, memo->values[n], value);
  return value;
}

// Lanes that share a block compute it once.
//: draw gpu
INLINE $V $self(ulong$N position, ulong$N stream, ulong seed, int no_memo) {
  const ulong$N numbers = @block_number(position);
  const uint$N places = @place_in_block(position);
  ulong known = ~0ul;
  $S4 all;
  $S values[$W];
  $each{if (numbers$. != known) all = @one.with.whole_block(known = numbers$., stream$., seed);
  values[$l] = places$. < 2u ? places$. == 0u ? all.x : all.y : places$. == 2u ? all.z : all.w;}
  return @from_array(values);
}

//: whole_block
RARE $S4 $self(ulong number, ulong stream, ulong seed) { return @with.block_values(number, stream, seed); }

//: block_values
INLINE $S4 $self(ulong number, ulong stream, ulong seed) {
  const @block x = @philox(number, stream, seed);
#if $single
  return ($S4)(@with.of(x, 0), @with.of(x, 1), @with.of(x, 2), @with.of(x, 3));
#else
  return ($S4)(@with.of(x, 0), @with.of(x, 1), 0, 0);
#endif
}
