// Elementwise loops for a CPU. A work-group is one item, which loops over its share in vectors.

//: store_previous
const idx previous = j - $W;
{
  const idx j = previous;
  $release
}

// Runs the main body from `left` to `right` in row `i`. A short first vector aligns the stores.
//: along_row
for (idx j = left; j < right;) {
#if $cheap
  // Each vector is stored after the next is loaded. A stencil's load would otherwise wait for the
  // store before it, whenever the two arrays' addresses agree in their low bits.
  if ((($origin + j) & ($W - 1)) == 0 && j <= right - $W) {
    const int count = $W;
    $declare
    for (const idx first = j; j <= right - $W; j += $W) {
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
  $main
  j += count;
}

// Stores that went round the cache must be visible before the kernel is seen to end.
//: drain
#if defined(__SSE__) && __has_builtin(__builtin_ia32_sfence)
if (stream) __builtin_ia32_sfence();
#endif

// An item has a block of `height` by `width`, and takes all its rows a `stretch` at a time.
//: row_loop cpu
if (rows == 0) return;
const idx gap = 1, band = (idx)get_group_id(0) / blocks, block = (idx)get_group_id(0) - band * blocks;
const idx bottom = min(rows, (band + 1) * height), end = min(cols, (block + 1) * width);
for (idx left = block * width; left < end; left += stretch) {
  const idx right = min(end, left + stretch);
  for (idx i = band * height; i < bottom; i++) {
    $use{along_row}
  }
}
$use{drain}

//: tile cpu
$E tile$n[$ROOM];

//: fill_tile cpu
for (idx j = left; j < right; j++) {
#if $packed
  if (bottom - top == $HEIGHT) {
    const idx i = top;
    __global const @real.unaligned *from = (__global const @real.unaligned *)($element);
    for (int n = 0; n < $HEIGHT * sizeof($E) / sizeof($V); n++) {
      ((@real.unaligned *)(tile$n + (j - left) * pitch))[n] = from[n];
    }
    continue;
  }
#endif
  for (idx i = top; i < bottom; i++) tile$n[(j - left) * pitch + i - top] = *($element);
}

// A transposed operand is read down its columns into a tile, and from there along the rows. The odd
// pitch keeps a tile's rows from sharing cache sets.
//: tiled_loop cpu
if (rows == 0) return;
$tiles
const idx gap = 1, pitch = $HEIGHT + 1;
const long count = (long)((rows + $HEIGHT - 1) / $HEIGHT) * blocks, tasks = get_num_groups(0);
for (idx tile = count * get_group_id(0) / tasks; tile < count * (get_group_id(0) + 1) / tasks; tile++) {
  const idx top = tile / blocks * $HEIGHT, left = tile % blocks * $WIDTH;
  const idx bottom = min(rows, top + $HEIGHT), right = min(cols, left + $WIDTH);
  $fill
  for (idx i = top; i < bottom; i++) {
    $use{along_row}
  }
}
$use{drain}
