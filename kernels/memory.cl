// Loads and stores. `step` is the elements from one lane to the next, and only the first `count`
// lanes may touch memory. `$A` is the address space.

// A vector at any element's address.
//: unaligned
typedef $V __attribute__((aligned(sizeof($S)))) $self;

//: reversed complex = @make(@real.reversed($0.re), @real.reversed($0.im))
//: reversed
INLINE $V $self($V x) {
#if $sixteen
  return x.sfedcba9876543210;
#else
  return x.s76543210;
#endif
}

// AVX-512 moves just the first `count` lanes of a vector, which makes the ends of short rows cheap. It
// takes them in parts of 64 bytes, with a bit of the mask for each. A count that is known, such as a
// reduction's one result, does better with single elements.
//: parts
typedef char $self_part __attribute__((vector_size(64)));
typedef union { $V whole; $self_part each[(sizeof($V) + 63) / 64]; } $self;

//: mask_of_part
INLINE ulong $self(int count, int part) {
  const int bytes = count * (int)sizeof($S) - 64 * part;
  return bytes >= 64 ? ~0ul : (1ul << (bytes > 0 ? bytes : 0)) - 1;
}

//: load_first
#ifdef __AVX512BW__
INLINE $V $self(size_t address, $V others, int count) {
  @parts x = {others};
  for (int n = 0; n < sizeof(x) / 64; n++) {
    x.each[n] = __builtin_ia32_loaddquqi512_mask((const __private void *)(address + 64 * n), x.each[n], @mask_of_part(count, n));
  }
  return x.whole;
}
#endif

//: store_first
#ifdef __AVX512BW__
INLINE void $self(size_t address, $V lanes, int count) {
  const @parts x = {lanes};
  for (int n = 0; n < sizeof(x) / 64; n++) {
    __builtin_ia32_storedquqi512_mask((__private void *)(address + 64 * n), x.each[n], @mask_of_part(count, n));
  }
}
#endif

// The lanes past the end repeat one within it, which costs no branch and wakes no slow path.
//: load cpu
INLINE $T $self(__$A const $E *p, idx step, int count) {
  if (__builtin_expect(count < $W, 0)) {
#if $plain
#ifdef __AVX512BW__
    if (step == 1 && !__builtin_constant_p(count)) return @load_first((size_t)p, ($V)(*p), count);
#endif
#endif
    const $E elements[$W] = {$lanes{p[($l < count ? $l : count - 1) * step]}};
    return @from_elements(elements);
  }
  if (step == 1 || step == -1) {
    __$A const @real.unaligned *whole = (__$A const @real.unaligned *)(step == 1 ? p : p - ($W - 1));
#if $complex
    const $V low = whole[0], high = whole[1];
    const $T x = @make(($V)(low.even, high.even), ($V)(low.odd, high.odd));
#else
    const $T x = *whole;
#endif
    return step == 1 ? x : @reversed(x);
  }
#if $plain
#ifdef NATIVE
  // Two overlapping vectors cover every second element and reach past neither end.
  if (step == 2 || step == -2) {
    __$A const $S *first = step == 2 ? p : p - 2 * ($W - 1);
    const $V low = *(__$A const @unaligned *)first, high = *(__$A const @unaligned *)(first + ($W - 1));
    const $V x = ($V)(low.even, high.odd);
    return step == 2 ? x : @reversed(x);
  }
#endif
#endif
  const $E elements[$W] = {$lanes{p[$l * step]}};
  return @from_elements(elements);
}

// The same in little code, for a kernel that has very many. Its loop is written twice, and only the copy for
// whole vectors, whose `count` is a constant, loads inline.
//: load_briefly = __builtin_choose_expr(__builtin_constant_p($2), @with.load_whole($0, $1, $2), @with.load_by_call($0, $1, $2))

//: load_whole
INLINE $T $self(__$A const $E *p, idx step, int count) {
#if $plain
  if (__builtin_constant_p(step) && step == 1 && count == $W) return *(__$A const @unaligned *)p;
#endif
  return @with.load_by_call(p, step, count);
}

//: load_by_call
RARE $T $self(__$A const $E *p, idx step, int count) { return @with.load(p, step, count); }

// Asks for the vector that lies `bytes` after `p`, which need not be in the array.
//: prefetch
INLINE void $self(__global const $E *p, long bytes) {
#ifdef NATIVE
  for (int line = 0; line < $W * sizeof($E); line += 64) __builtin_prefetch((__global const char *)((size_t)p + bytes + line));
#endif
}

// The lanes as 16-byte words, which a GPU moves whole where lanes are neighbours.
//: words
typedef union { uint4 words[($W * sizeof($E) + 15) / 16]; $E elements[$W]; } $self;

//: is_words = $W * sizeof($E) % 16 == 0 && $1 == 1 && $2 == $W && (size_t)$0 % 16 == 0

// Sixteen bytes, from the one or two aligned words that hold the first `count` of them.
//: load_bytes
INLINE uint4 $self(__global const uchar *p, int count) {
  const uint skip = (size_t)p % 16;
  __global const uint4 *words = (__global const uint4 *)(p - skip);
  const uint4 low = words[0], high = skip + count > 16 ? words[1] : (uint4)(0);
  const uint8 six = skip & 8 ? (uint8)(low.zw, high, 0, 0) : (uint8)(low, high);
  const uint8 five = skip & 4 ? six.s12345555 : six;
  const uint bits = skip % 4 * 8;
  return (uint4)((uint)(upsample(five.s1, five.s0) >> bits), (uint)(upsample(five.s2, five.s1) >> bits),
                 (uint)(upsample(five.s3, five.s2) >> bits), (uint)(upsample(five.s4, five.s3) >> bits));
}

// Up to sixteen elements of one or two bytes.
//: load wordwise !scalar
INLINE $T $self(__global const $E *p, idx step, int count) {
  const int size = sizeof($E), bytes = count * size;
  const uint4 first = @load_bytes((__global const uchar *)p, bytes);
  const uint4 second = size * $W > 16 && bytes > 16 ? @load_bytes((__global const uchar *)p + 16, bytes - 16) : (uint4)(0);
  const uint fours[8] = {first.x, first.y, first.z, first.w, second.x, second.y, second.z, second.w};
  const $E elements[$W] = {$lanes{($E)(fours[$l * size / 4] >> $l * size % 4 * 8)}};
  return @from_elements(elements);
}

//: load gpu
INLINE $T $self(__$A const $E *p, idx step, int count) {
  const $E elements[$W] = {$lanes{count > $l ? p[$l * step] : ($E)(1)}};
  return @from_elements(elements);
}

//: load_one
INLINE $T $self(__global const $E *p, int count) {
#if $cpu
  const $E element = *p;
#else
  const $E element = count > 0 ? *p : ($E)(1);
#endif
  return @spread(element);
}

// Shifted, rotated and joined vectors have computed addresses that are nearly always consecutive.
//: gather cpu
INLINE $T $self(__global const $E *p, $I at, int count) {
  if (!@index.any(at != at.s0 + ($I)($lanes{$l}))) {
    @prefetch(p + at.s0, $AHEAD);
    return @with.load(p + at.s0, 1, $W);
  }
  if (!@index.any(at != at.s0)) return @load_one(p + at.s0, $W);
#if $word
#if defined(__AVX512BW__) && __has_builtin(__builtin_reduce_min)
  // Along a short axis the lanes lie close together, and one instruction picks them out of two vectors.
  const idx low = __builtin_reduce_min(at), reach = __builtin_reduce_max(at) - low;
  if (reach < 32) {
    union { int$N own; int16 all; } picks = {__builtin_convertvector(at - low, int$N)};
    const ulong live = (2ul << reach) - 1;
    const int16 first = __builtin_ia32_loaddqusi512_mask((const __private int *)(size_t)(p + low), (int16)(0), live);
    // Even an empty mask is slow on a page that is not there, so that load stays on the first one's.
    const size_t next = (size_t)(p + low) + (reach < 16 ? 0 : 64);
    const int16 second = __builtin_ia32_loaddqusi512_mask((const __private int *)next, (int16)(0), live >> 16);
    picks.all = __builtin_ia32_vpermi2vard512(first, picks.all, second);
    return as_$V(picks.own);
  }
#endif
#endif
  // Indices are read back from memory faster than they are taken out of a vector. Volatile loads keep
  // the compiler from a gather instruction, which takes twice as long on many CPUs.
  const volatile union { $I all; idx each[$W]; } lanes = {at};
  const $E elements[$W] = {$lanes{((volatile __global const $E *)p)[lanes.each[$l]]}};
  return @from_elements(elements);
}

//: gather gpu
INLINE $T $self(__global const $E *p, $I at, int count) {
  const $E elements[$W] = {$lanes{count > $l ? p[at$.] : ($E)(1)}};
  return @from_elements(elements);
}

// A store that goes round the cache saves reading the line that it replaces.
//: store_whole
INLINE void $self($V x, __global $S *p, idx stream) {
#if __has_builtin(__builtin_nontemporal_store)
  if (stream && (size_t)p % sizeof($V) == 0) {
    __builtin_nontemporal_store(x, (__global $V *)p);
    return;
  }
#endif
  *(__global @unaligned *)p = x;
}

//: store
INLINE void $self($T x, __global $E *p, idx step, int count, idx stream) {
#if $cpu
  if (__builtin_expect(count == $W && (step == 1 || step == -1), 1)) {
    if (step == -1) {
      x = @reversed(x);
      p -= $W - 1;
      stream = 0;
    }
#if $complex
    $V low, high;
    low.even = x.re.lo;
    low.odd = x.im.lo;
    high.even = x.re.hi;
    high.odd = x.im.hi;
    @real.store_whole(low, (__global $S *)p, stream);
    @real.store_whole(high, (__global $S *)p + $W, stream);
#else
    @store_whole(x, p, stream);
#endif
    return;
  }
#if $plain
#ifdef __AVX512BW__
  if (step == 1 && !__builtin_constant_p(count)) {
    @store_first((size_t)p, x, count);
    return;
  }
#endif
#endif
#else
#if $adjacent
  if (@is_words(p, step, count)) {
    @words whole;
    @to_elements(x, whole.elements);
    for (int n = 0; n < sizeof(whole) / 16; n++) ((__global uint4 *)p)[n] = whole.words[n];
    return;
  }
#endif
#endif
  $E elements[$W];
  @to_elements(x, elements);
  $each{if (count > $l) p[$l * step] = elements[$l];}
}

// Into an array on a CPU's stack, which has room for all lanes.
//: keep_lanes plain = (void)(*(@unaligned *)($1) = $0)
//: keep_lanes = @to_elements($0, $1)

// The same where the parts of complex numbers lie in two planes, `apart` from each other.
//: to_planes
INLINE void $self($T x, $S *p, int apart) {
#if $complex
  *(@unaligned *)p = x.re;
  *(@unaligned *)(p + apart) = x.im;
#else
  *(@unaligned *)p = x;
#endif
}

//: from_planes
INLINE $T $self(const $S *p, int apart) {
#if $complex
  return @make(*(const @unaligned *)p, *(const @unaligned *)(p + apart));
#else
  return *(const @unaligned *)p;
#endif
}

//: store_local scalar
INLINE void $self($T x, __local $E *p) {
  $E elements[1];
  @to_elements(x, elements);
  *p = elements[0];
}

//: put
INLINE void $self($T x, __global $E *p, $I at, int count) {
  $E elements[$W];
  @to_elements(x, elements);
  $each{if (count > $l) p[at$.] = elements[$l];}
}

// Stores at a user's indices, except the negative ones. No two are equal, or one item has them all.
//: scatter
INLINE void $self($T x, __global $E *p, $I at, int count, $I index) {
  $E elements[$W];
  @to_elements(x, elements);
  $each{if (count > $l && index$. >= 0) p[at$.] = elements[$l];}
}

// The same where several items may have one index. In phase 0 each position claims its index, and any
// one claim stands. In phase 1 later positions take it over, and in phase 2 the last of them stores.
//: scatter_by_claims
INLINE void $self($T x, __global $E *p, $I at, int count, $I index, $I position, __global uint *claims, idx phase) {
  if (phase == 0) {
    $each{if (count > $l) @claim(claims + index$., position$.);}
  } else if (phase == 1) {
    $each{if (count > $l) @take_over(claims + index$., position$.);}
  } else {
    $E elements[$W];
    @to_elements(x, elements);
    $each{if (count > $l && claims[index$.] == (uint)position$.) p[at$.] = elements[$l];}
  }
}

// Sets the flag if a user's index is out of range.
//: watch
INLINE void $self($V indices, $V last, int count, __global uint *flag) {
  const $B strays = @gt(indices, last) & (($B)($lanes{$l}) < count);
  if (__builtin_expect(@single.any(strays), 0)) @claim(flag, 1);
}

// OpenCL 1.2 has no atomic load or store, which are far cheaper than its exchanges.
//: claim
INLINE void $self(__global volatile uint *claim, uint position) {
#if $nvidia
  *claim = position;
#else
#ifdef NATIVE
  __atomic_store_n(claim, position, __ATOMIC_RELAXED);
#else
  atomic_xchg(claim, position);
#endif
#endif
}

//: take_over
INLINE void $self(__global volatile uint *claim, uint position) {
#if $nvidia
  if (*claim >= position) return;
#endif
#ifdef NATIVE
  if (__atomic_load_n(claim, __ATOMIC_RELAXED) >= position) return;
#endif
  atomic_max(claim, position);
}
