// Parts of several loops for a CPU. A work-group there is one item, which loops over its share in vectors.

//: store_previous
// Uses: j
// Declares: previous
const idx previous = j - $W;
{
  const idx j = previous;
  $release
}

// Runs the main body from `left` to `right` in row `i`. A short first vector aligns the stores.
//: along_row
// Uses: left, right
for (idx j = left; j < right;) {
#if $cheap
  // Each vector is stored after the next is loaded. A stencil's load would otherwise wait for the
  // store before it, whenever the two arrays' addresses agree in their low bits.
  if ((($origin + j) & ($W - 1)) == 0 && j <= right - $W) {
    const int count = $W;
    $declare
    for (const idx first = j; j <= right - $W; j += $W) {
      $prefetch
      $compute
      if (j > first) {
        $use{store_previous}
      }
      $hold
    }
    $use{store_previous}
    if (j == right) break;
  }
#endif
  const int count = min(right - j, $W - (($origin + j) & ($W - 1)));
  $prefetch
  $main
  j += count;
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
