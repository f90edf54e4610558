// Loads and stores. `step` is the elements from one lane to the next, and only the first `count`
// lanes may touch memory. `$A` is the address space.

// A vector at any element's address.
//: unaligned
typedef $V __attribute__((aligned(sizeof($S)))) $self;

//: reversed
INLINE $V $self($V x) {
#if $sixteen
  return x.sfedcba9876543210;
#else
  return x.s76543210;
#endif
}

// The lanes past the end repeat the last one, which costs no branch and wakes no slow path.
//: load cpu
INLINE $T $self(__$A const $E *p, idx step, int count) {
  if (__builtin_expect(count < $W, 0)) {
    const $E elements[$W] = {$lanes{p[($l < count ? $l : count - 1) * step]}};
    return @from_elements(elements);
  }
#if $untiled
  // Behind a long body, the core cannot look far enough ahead by itself.
#ifdef NATIVE
  for (int line = 0; line < $W * sizeof($E); line += 64) __builtin_prefetch((__$A const char *)((size_t)p + step * 768l + line));
#endif
#endif
  if (step == 1 || step == -1) {
    __$A const @real.unaligned *whole = (__$A const @real.unaligned *)(step == 1 ? p : p - ($W - 1));
#if $complex
    const $V low = whole[0], high = whole[1];
    const $V re = ($V)(low.even, high.even), im = ($V)(low.odd, high.odd);
    return step == 1 ? @make(re, im) : @make(@real.reversed(re), @real.reversed(im));
#else
    const $V x = *whole;
    return step == 1 ? x : @reversed(x);
#endif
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

// The lanes as 16-byte words, which a GPU moves whole where lanes are neighbours.
//: words
typedef union { uint4 words[($W * sizeof($E) + 15) / 16]; $E elements[$W]; } $self;

//: is_words = $W * sizeof($E) % 16 == 0 && $1 == 1 && $2 == $W && (size_t)$0 % 16 == 0

//: load gpu
INLINE $T $self(__$A const $E *p, idx step, int count) {
#if $adjacent
  if (@is_words(p, step, count)) {
    @words whole;
    for (int n = 0; n < sizeof(whole) / 16; n++) whole.words[n] = ((__$A const uint4 *)p)[n];
    return @from_elements(whole.elements);
  }
#endif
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
  if (!@index.any(at != at.s0 + ($I)($lanes{$l}))) return @with.load(p + at.s0, 1, $W);
  if (!@index.any(at != at.s0)) return @load_one(p + at.s0, $W);
  const $E elements[$W] = {$lanes{p[at$.]}};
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
  if (__builtin_expect(count == $W && step == 1, 1)) {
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

//: put
INLINE void $self($T x, __global $E *p, $I at, int count) {
  $E elements[$W];
  @to_elements(x, elements);
  $each{if (count > $l) p[at$.] = elements[$l];}
}

// In phase 0 each position claims its index, and in phase 1 the one whose claim stands stores. So
// duplicate indices neither race nor mix two values.
//: scatter
INLINE void $self($T x, __global $E *p, $I at, __global uint *claims, $I index, $I position,
                  int count, idx phase) {
  if (phase == 0) {
    $each{if (count > $l) @claim(claims + index$., (uint)position$.);}
    return;
  }
  $E elements[$W];
  @to_elements(x, elements);
  $each{if (count > $l && claims[index$.] == (uint)position$.) p[at$.] = elements[$l];}
}

// Any one claim may stand, so a CPU needs no lock for it.
//: claim cpu
INLINE void $self(__global uint *claim, uint position) {
#ifdef NATIVE
  __atomic_store_n(claim, position, __ATOMIC_RELAXED);
#else
  atomic_xchg(claim, position);
#endif
}
//: claim = atomic_xchg($0, $1)
