// Stencils for a CPU.
//
// An item has `depth` rows, and takes `strips` of `$WIDTH` columns one after another. It goes down a strip
// once. At each `turn` every body computes one row, and lags behind by as much as its halo is smaller than
// the largest. So a tile holds only the last few rows of its feed.

//: stencil_tile cpu
// Declares: tile
$E tile$n[$TILE] __attribute__((aligned(64)));

//: from_tile cpu = @private.load($0 + ((i + $1 & last_line) * pitch + j - left + $2), 1, count)
//: to_tile cpu = @keep_lanes($1, $0 + ((i & last_line) * pitch + j - left))

//: stencil_body cpu
// Uses: cols, left, top, turn
if (turn >= $HALO - $DOWN) {
  const idx i = top + turn - ($HALO - $DOWN), right = min(cols, left + $WIDTH) + $RIGHT;
#if $fills
  idx j = left;
  $use{fold_vectors}
#else
  $use{along_row}
#endif
}

//: stencil_loop cpu
// Uses: blocks, cols, depth, rows, strips
if (rows == 0) return;
$tiles
const idx gap = 1, pitch = $PITCH, last_line = $LINES - 1;
const idx band = (idx)$GROUPID / blocks, block = (idx)$GROUPID - band * blocks;
const idx top = band * depth, turns = min(rows - top, depth) + $HALO;
for (idx left = block * strips * $WIDTH; left < min(cols, (block + 1) * strips * $WIDTH); left += $WIDTH) {
  for (idx turn = 0; turn < turns; turn++) {
    $bodies
  }
}
$use{drain}
