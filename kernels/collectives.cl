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

// Every lane gets the merge of all eight.
//: merge_lanes
INLINE $R $self($R s) {
  $R other;
  $fields{other.$f = s.$f.s10325476;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s23016745;}
  s = @with.merge(s, other);
  $fields{other.$f = s.$f.s45670123;}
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
  s = @with.merge(before, s);
  $fields{before.$f = ($V)(none.$f.s01, s.$f.s11, none.$f.s01, s.$f.s55);}
  s = @with.merge(before, s);
  $fields{before.$f = ($V)(none.$f.s0123, s.$f.s3333);}
  return @with.merge(before, s);
}

//: exchange nvidia
INLINE $R $self($R s, int bit) {
  union { $R state; uint words[(sizeof($R) + 3) / 4]; } u;
  u.state = s;
#pragma unroll
  for (int n = 0; n < (sizeof($R) + 3) / 4; n++) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(u.words[n]) : "r"(bit));
  }
  return u.state;
}

// Merges the states of the `span` items whose numbers differ by multiples of `stride`; both are
// powers of two. Each item gets the whole in `total`, and the result is the merge of those before
// it. All items of the group must call this.
//: merge_group
INLINE $R $self($R *total, __local $R *shared, int stride, int span) {
  const int item = get_local_id(0), end = stride * span;
  $R before = @with.start(), own = *total;
#if $nvidia
  // Within a warp, registers are exchanged directly.
  for (; stride < min(end, 32); stride *= 2) {
    const $R other = @with.exchange(own, stride);
    const bool is_later = item & stride;
    if (is_later) before = @with.merge(other, before);
    own = @with.merge(is_later ? other : own, is_later ? own : other);
  }
#endif
  for (; stride < end; stride *= 16) {
    const int reach = min(end, 16 * stride), first = item & ~(reach - stride);
    shared[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    own = shared[first];
    $R earlier = @with.start();
    for (int other = first + stride; other < first + reach; other += stride) {
      if (other == item) earlier = own;
      own = @with.merge(own, shared[other]);
    }
    before = @with.merge(earlier, before);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  *total = own;
  return before;
}

// As `merge_group`, where only the first item needs the whole and the order is free. Half of the
// items drop out at each step, which matters where a merge is dear.
//: fold_group
INLINE $R $self($R own, __local $R *shared, int stride, int span) {
  const int item = get_local_id(0), place = item & (stride * span - 1);
  int apart = stride * span / 2;
#if $nvidia
  const int nearest = max(stride, 32);
#else
  const int nearest = stride;
#endif
  for (; apart >= nearest; apart /= 2) {
    if (place >= apart && place < 2 * apart) shared[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (place < apart) own = @with.merge(own, shared[item + apart]);
  }
#if $nvidia
  for (; apart >= stride && place < 32; apart /= 2) own = @with.merge(own, @with.exchange(own, apart));
#endif
  return own;
}
