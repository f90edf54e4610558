// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//
// Each element has a block of its own: the counter is its position and its stream, the key is the
// seed. So a value depends on nothing else, whatever the device or the loop.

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

// The top 24 or 53 bits of two words, as a fraction in [0, 1).
//: fraction
INLINE $V $self(uint$N high, uint$N low) {
#if $single
  return @to_real(high >> 8) * 0x1p-24;
#else
  return @to_real(high >> 5) * 0x1p-27 + @to_real((high & 31u) << 21 | low >> 11) * 0x1p-53;
#endif
}

//: uniform
INLINE $V $self(ulong$N position, ulong$N stream, ulong$N seed) {
  const @block x = @philox(position, stream, @first(seed));
  return @fraction(x.a, x.b);
}

// Box and Muller's method. The radius uses more bits near 0, so the tails reach past 8 deviations.
//: normal
INLINE $V $self(ulong$N position, ulong$N stream, ulong$N seed) {
  const @block x = @philox(position, stream, @first(seed));
  const $V u = @fraction(x.a, x.b) + $pick{(@to_real(x.b >> 9) + 0.5) * 0x1p-47, 0x1p-54};
  return @sqrt(-2.0 * @ln(u)) * @cos((@fraction(x.c, x.d) - 0.5) * (2.0 * @PI));
}
