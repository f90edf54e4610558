// Parts of several loops for a CPU. A work-group there is one item, which loops over its share in vectors.

// A line that is written both through the cache and round it is very slow, so vectors that overlap others
// do not `stream`.
//: store_previous
// Uses: first_apart, last_apart, may_stream, previous
{
  const idx j = previous, stream = may_stream && j >= first_apart && j <= last_apart;
  $release
}

// Runs the main body from `left` to `right` in row `i`. A part of a vector is slow to move, so only a row
// that is shorter than one has that. Otherwise vectors overlap: the last ends with the row, and in a long
// row the second begins where the stores are aligned.
//
// Each vector is stored after the next is loaded, so a result may replace its operand. A stencil's load
// would also wait for the store before it, whenever the two arrays' addresses agree in their low bits.
//: along_row
// Uses: left, right, stream
#if $cheap
if (right - left >= $W) {
  const int count = $W;
#else
if (right > left) {
  const int count = min(right - left, (idx)$W);
#endif
  const idx last = right - count, aligned = left + (right - left < 4 * $W ? 0 : -($origin + left) & ($W - 1));
  const idx first_apart = aligned > left ? left + $W : left, last_apart = (last - aligned) & ($W - 1) ? last - $W : last;
  const idx may_stream = stream;
  idx previous = -1;
  $declare
  for (idx start = left; previous < last; start = previous < aligned ? aligned : last) {
    for (idx j = start; j <= (start < aligned ? start : last); j += $W) {
      $prefetch
      $compute
      if (j > left) {
        $use{store_previous}
      }
      $hold
      previous = j;
    }
  }
  $use{store_previous}
}
#if $cheap
else if (right > left) {
  const idx j = left;
  const int count = right - left;
  $prefetch
  $main
}
#endif

// Eight rows of eight become the columns. Each round is one instruction for each vector of AVX.
//: transpose
INLINE void $self($A$N *x) {
  $A$N pairs[8], fours[8];
#pragma unroll
  for (int n = 0; n < 8; n += 2) {
    pairs[n] = ($A$N)(x[n].s0, x[n + 1].s0, x[n].s1, x[n + 1].s1, x[n].s4, x[n + 1].s4, x[n].s5, x[n + 1].s5);
    pairs[n + 1] = ($A$N)(x[n].s2, x[n + 1].s2, x[n].s3, x[n + 1].s3, x[n].s6, x[n + 1].s6, x[n].s7, x[n + 1].s7);
  }
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const $A$N a = pairs[n / 2 * 4 + n % 2], b = pairs[n / 2 * 4 + n % 2 + 2];
    fours[2 * n] = ($A$N)(a.s01, b.s01, a.s45, b.s45);
    fours[2 * n + 1] = ($A$N)(a.s23, b.s23, a.s67, b.s67);
  }
#pragma unroll
  for (int n = 0; n < 4; n++) {
    x[n] = ($A$N)(fours[n].lo, fours[n + 4].lo);
    x[n + 4] = ($A$N)(fours[n].hi, fours[n + 4].hi);
  }
}

// Stores that went round the cache must be visible before the kernel is seen to end.
//: drain
// Uses: stream
#if defined(__SSE__) && __has_builtin(__builtin_ia32_sfence)
if (stream) __builtin_ia32_sfence();
#endif

// Folds row `i` from `j` up to `right`.
//: fold_vectors
// Uses: j, right
#if $cheap
for (const int count = $W; j <= right - $W; j += $W) {
  $prefetch
  $accumulate
}
#endif
while (j < right) {
  const int count = min(right - j, (idx)$W);
  $prefetch
  $accumulate
  j += count;
}

// The lanes run along each row. An item has `height` rows of one chunk.
//: find_band
// Uses: bands, height, rows
// Declares: band, bottom, gap, task, top
if (rows == 0) return;
const idx gap = 1, task = (idx)$GROUPID / bands, band = (idx)$GROUPID - task * bands;
const idx top = band * height, bottom = min(rows, top + height);
