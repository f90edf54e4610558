// Elementwise loops for a CPU.

// An item has a block of `height` by `width`, and takes all its rows a `strip` at a time.
//: row_loop cpu
// Uses: blocks, cols, height, rows, strip, width
if (rows == 0) return;
const idx gap = 1, band = (idx)$GROUPID / blocks, block = (idx)$GROUPID - band * blocks;
const idx bottom = min(rows, (band + 1) * height), end = min(cols, (block + 1) * width);
for (idx left = block * width; left < end; left += strip) {
  const idx right = min(end, left + strip);
  for (idx i = band * height; i < bottom; i++) {
    $use{along_row}
  }
}
$use{drain}

//: tile cpu
// Declares: tile
$E tile$n[$TILE];

//: prefetch_column
@one.prefetch($element, 8 * sizeof($E) * (long)($along));

// Squares of eight are turned in registers. The last of a row or column overlaps the one before.
//: fill_tile cpu
// Uses: bottom, left, pitch, right, tile, top
#if $turns
if (bottom - top >= 8 && right - left >= 8) {
  typedef $A$N __attribute__((aligned(1))) eight;
  for (idx next_j = left; next_j < right; next_j += 8) {
    for (idx next_i = top; next_i < bottom; next_i += 8) {
      const idx i = min(next_i, bottom - 8), first = min(next_j, right - 8);
      $A$N x[8];
#pragma unroll
      for (int n = 0; n < 8; n++) {
        const idx j = first + n;
        $use{prefetch_column}
        x[n] = *(__global const eight *)($element);
      }
      @with.transpose(x);
#pragma unroll
      for (int n = 0; n < 8; n++) *(eight *)(tile$n + (i - top + n) * pitch + first - left) = x[n];
    }
  }
} else
#endif
for (idx j = left; j < right; j++) {
  for (idx i = top; i < bottom; i++) {
    $use{prefetch_column}
    tile$n[(i - top) * pitch + j - left] = *($element);
  }
}

// A transposed operand is read down its columns into a tile, and from there along the rows. The
// pitch keeps a tile's rows from sharing cache sets.
//: tiled_loop cpu
// Uses: blocks, cols, rows
if (rows == 0) return;
$tiles
const idx gap = 1, pitch = $TILE / $HEIGHT;
const long count = (long)((rows + $HEIGHT - 1) / $HEIGHT) * blocks, tasks = $GROUPS;
for (idx tile = count * $GROUPID / tasks; tile < count * ($GROUPID + 1) / tasks; tile++) {
  const idx top = tile / blocks * $HEIGHT, left = tile % blocks * $WIDTH;
  const idx bottom = min(rows, top + $HEIGHT), right = min(cols, left + $WIDTH);
  $fill
  for (idx i = top; i < bottom; i++) {
    $use{along_row}
  }
}
$use{drain}
