// Merging reducers' states: over time, across lanes and across a work-group. Each does so in a
// fixed order, so results repeat bit for bit.

// A pile merges a long run of states pairwise, like the carries of a binary counter, so that
// rounding errors grow with the logarithm of its length. The top level takes whatever overflows.
//: pile
typedef struct { uint count; $R levels[$DEPTH]; } $self;

//: push
INLINE void $self(@with.pile *pile, $R part) {
  int level = 0;
  uint count = pile->count++;
#pragma unroll 1
  for (; (count & 1) && level < $DEPTH - 1; count >>= 1) part = @with.merge(pile->levels[level++], part);
  pile->levels[level] = level == $DEPTH - 1 && count ? @with.merge(pile->levels[level], part) : part;
}

// All of the pile, followed by `last`.
//: total
INLINE $R $self(const @with.pile *pile, $R last) {
  uint count = pile->count;
#pragma unroll 1
  for (int level = 0; count && level < $DEPTH; level++, count >>= 1) {
    if ((count & 1) || level == $DEPTH - 1) last = @with.merge(pile->levels[level], last);
  }
  return last;
}

// The first `count` lanes of `next` and the others of `old`.
//: keep_live
INLINE $R $self($R next, $R old, int count) {
  if (__builtin_expect(count < $W, 0)) {
    const $B live = ($B)($lanes{$l}) < count;
    $fields{next.$f = @if_else(live, next.$f, old.$f);}
  }
  return next;
}

// Every lane gets the merge of all.
//: merge_lanes
INLINE $R $self($R s) {
  $R other;
#if $sixteen
  $fields{other.$f = s.$f.s89abcdef01234567;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s1032547698badcfe;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s23016745ab89efcd;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s45670123cdef89ab;}
#else
  $fields{other.$f = s.$f.s10325476;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s23016745;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s45670123;}
#endif
  s = @with.merge(s, other);
  $fields{s.$f = ($V)(s.$f.s0);}
  return s;
}

// Every lane gets the merge of itself and those before it.
//: scan_lanes
INLINE $R $self($R s) {
  const $R none = @with.start();
  $R before;
  $fields{before.$f = ($V)(none.$f.s0, s.$f.s0, none.$f.s0, s.$f.s2, none.$f.s0, s.$f.s4, none.$f.s0, s.$f.s6);}
  s = @with.merge_few(before, s);
  $fields{before.$f = ($V)(none.$f.s01, s.$f.s11, none.$f.s01, s.$f.s55);}
  s = @with.merge_few(before, s);
  $fields{before.$f = ($V)(none.$f.s0123, s.$f.s3333);}
  return @with.merge_few(before, s);
}

//: scan_elements = @with.scan_lanes(@with.keep_live(@with.add(@with.start(), $0), @with.start(), $1))

// A running sum must never fall while its terms are positive, nor change at a zero. Rounding keeps
// order, so this holds along any one chain of additions. What needs care is each seam between two
// parts of a scan: the second must go on from the very bits at which the first ended. A CPU does so
// with carries, and a GPU with brackets. Other reducers use them as plain states.

// All that came before a run. `high` is the last result so far, and `low` what its rounding lost,
// from which the run's own state begins.
//: carry
typedef struct { $R high, low; } $self;

//: no_carry
INLINE @with.carry $self(void) { const @with.carry c = {@with.start(), @with.start()}; return c; }

// The carry after a run whose state has reached `part`.
//: sum_advance floating
INLINE @with.carry $self(@with.carry c, $R part) {
  $fields{{
    const @twofold sum = @exact_sum(c.high.$f, part.$f);
    c.high.$f = sum.hi;
    c.low.$f = @finite(sum.lo) ? sum.lo : @zero;
  }}
  return c;
}

//: advance
INLINE @with.carry $self(@with.carry c, $R part) { c.high = @with.merge(c.high, part); return c; }

//: advance_over = @with.advance($0, @with.merge($0.low, $1))

// A chunk's sums must have the same bits whether or not earlier chunks are known yet. So its `inner`
// carry begins from nothing, and the `outer` one is added to each result. The result takes the outer
// carry, the inner one's `high`, and the run's state.
//: sum_inner_carry floating
INLINE @with.carry $self(@with.carry outer) { return @with.no_carry(); }
//: inner_carry = $0
//: sum_finish_chunk floating = @with.merge($0.high, @with.merge($0.low, @with.merge($1, $2))).value
//: finish_chunk = @with.finish_after($1, $2)

// The results just before a part and at its end. They come from one fixed tree of additions, in which
// what follows counts as zero, so they keep order and each `after` is the next part's `before`. Other
// reducers have no order to keep, and save half of the merges: their `after` stays the part's own total.
//: bracket
typedef struct { $R before, after; } $self;

//: first_bracket
INLINE @with.bracket $self($R total) { const @with.bracket b = {@with.start(), total}; return b; }

//: sum_preceded floating
INLINE @with.bracket $self($R earlier, @with.bracket b) {
  b.before = @with.merge(earlier, b.before);
  b.after = @with.merge(earlier, b.after);
  return b;
}

//: preceded
INLINE @with.bracket $self($R earlier, @with.bracket b) { b.before = @with.merge(earlier, b.before); return b; }

//: sum_bracket_end floating = $0.after
//: bracket_end = @with.merge($0.before, $0.after)

// The result where a part has reached `running` of its `total`. It does not overshoot the part's
// last result, and it is that result once only zeros are left.
//: sum_bracketed floating
INLINE $R $self(@with.bracket b, $R running, $R total) {
  $R s = @with.merge(b.before, running);
  $fields{s.$f = (running.$f <= total.$f & s.$f > b.after.$f) | (running.$f >= total.$f & s.$f < b.after.$f) ? b.after.$f : s.$f;}
  return s;
}

//: bracketed
INLINE $R $self(@with.bracket b, $R running, $R total) { return @with.merge(b.before, running); }

//: sum_finish_bracket floating = @with.bracketed($0, $1, $2).value
//: finish_bracket
INLINE $T $self(@with.bracket b, $R running, $R total) { return @with.finish_after(b.before, running); }

//: in_words
typedef union { $R state; uint words[$WORDS]; } $self;

// The board carries states between work-groups. Each word travels with the launch's `epoch` in one
// 64-bit store, so a reader that sees the epoch has the word, and no fence is needed. An entry's
// words lie `pitch` apart, and both calls move it on to the next state's.
//: publish
INLINE void $self(__global volatile ulong **entry, idx pitch, uint epoch, $R state) {
  const @with.in_words s = {state};
  $words{(*entry)[$l * (long)pitch] = upsample(epoch, s.words[$l]);}
  *entry += $WORDS * (long)pitch;
}

//: await
INLINE $R $self(__global volatile ulong **entry, idx pitch, uint epoch) {
  ulong words[$WORDS];
  uint stale = 0;
  do {
    $words{words[$l] = (*entry)[$l * (long)pitch];}
#if $extended
    stale = 0;
    $words{stale |= (uint)(words[$l] >> 32) ^ epoch;}
#endif
  } while (stale);
  @with.in_words s;
  $words{s.words[$l] = (uint)words[$l];}
  *entry += $WORDS * (long)pitch;
  return s.state;
}

//: exchange nvidia
INLINE $R $self($R state, int bit) {
  @with.in_words s = {state};
  $words{asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(s.words[$l]) : "r"(bit));}
  return s.state;
}

// Merges the states of `span` items that lie `stride` apart, of which this is number `member`. With a
// stride of 1, the span is a power of two or a multiple of 32. Each gets the whole in `total`, and
// the result is the bracket `b`, moved on by the members before this one. All items of the group must
// call this.
//: merge_group
INLINE @with.bracket $self($R *total, @with.bracket b, __local $R *shared, int member, int stride, int span) {
  const int item = get_local_id(0);
  $R own = *total;
  int apart = 1;
#if $nvidia
  // Within a warp, registers are exchanged directly.
#pragma unroll 1
  for (; stride == 1 && apart < min(span, 32); apart *= 2) {
    const $R other = @with.exchange(own, apart);
    const bool is_later = member & apart;
    if (is_later) b = @with.preceded(other, b);
    own = @with.merge(is_later ? other : own, is_later ? own : other);
  }
#endif
  for (; apart < span; apart *= 16) {
    const int first = member & -16 * apart, end = member < span ? min(span, first + 16 * apart) : 0;
    shared[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    $R earlier = own = @with.start();
    for (int other = first; other < end; other += apart) {
      if (other == (member & -apart)) earlier = own;
      own = @with.merge(own, shared[item + (other - member) * stride]);
    }
    b = @with.preceded(earlier, b);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  *total = own;
  return b;
}

// As `merge_group`, where only the first member needs the whole and the order is free. Half of the
// items drop out at each step, which matters where a merge is expensive. A barrier must pass before
// `shared` is used again.
//: fold_group
INLINE $R $self($R own, __local $R *shared, int member, int stride, int span) {
  const int item = get_local_id(0);
#pragma unroll 1
  for (int apart = 1 << (32 - clz(span - 1)) >> 1; apart > 0; apart /= 2) {
    const bool takes = member < apart && member + apart < span;
    $R other = own;
#if $nvidia
    if (stride == 1 && apart < 32) {
      if (member >= 32) break;
      other = @with.exchange(own, apart);
    } else
#endif
    {
      if (member >= apart && member < 2 * apart) shared[item] = own;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (takes) other = shared[item + apart * stride];
    }
    if (takes) own = @with.merge(own, other);
  }
  return own;
}
