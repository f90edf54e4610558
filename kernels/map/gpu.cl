// Elementwise loops for a GPU.
//
// An item's lanes lie `gap` columns apart, and neighbouring items take neighbouring columns. Every
// load is then coalesced whatever its offset, and several are in flight at once. With a gap of 4:
//
//   column  0  1  2  3  4  5  6  7
//   item    0  1  2  3  0  1  2  3
//   lane    0  0  0  0  1  1  1  1
//
// Narrow elements are too small for that, so with `wordwise` an item's lanes are neighbours instead.

// Finds the lanes of item `member`, of `span` that begin at column `start`. They move back by `skew`, so
// that their stores begin on a boundary, and a lane that then lies before the row is dropped.
//: aligned_lanes
// Uses: cols, member, span, start
// Declares: count, end, from, gap, j, skew
#if $wordwise
const idx gap = 1, skew = $origin & ($W - 1), from = start + member * $W - skew, j = max(from, (idx)0);
#else
const idx gap = span, skew = $origin & (min(gap, (idx)$ALIGNMENT) - 1), from = start + member - skew;
const idx j = from < 0 ? from + gap : from;
#endif
const idx end = min(cols, from + gap * $W);
#if $stacked
if (j >= end) continue;
#else
if (j >= end) return;
#endif
const int count = (uint)(end - j + gap - 1) / (uint)gap;

//: flat_loop gpu
const idx span = $GROUP, member = get_local_id(0), start = (idx)$GROUPID * (span * $W), i = 0;
$use{aligned_lanes}
$main

// A warp of `span` items takes part of one row. A group has `1 << shift` warps along each row of its
// band, and there are `blocks` groups along the matrix.
//
//              block 0           block 1
//           +--------+--------+--------+--------+
//   band 0  | warp 0 | warp 1 | warp 0 | warp 1 |
//           | warp 2 | warp 3 | warp 2 | warp 3 |
//           +--------+--------+--------+--------+
//
// With `stacked`, the rows form planes of `plane` rows and `bands` bands. A group takes the same place
// in `depth` of them, so that a stencil finds the planes before and after in the cache.
//: row_loop gpu
// Uses: bands, blocks, depth, plane, rows, shift
if (rows == 0) return;
const idx span = $GROUP < 32 ? $GROUP : 32, warp = get_local_id(0) / span, member = get_local_id(0) % span;
const idx group = $GROUPID, band = (uint)group / (uint)blocks, block = group - band * blocks;
const idx height = $GROUP / span >> shift, row_in_band = warp >> shift, warp_in_row = warp & ((1 << shift) - 1);
const idx start = ((block << shift) + warp_in_row) * (span * $W);
#if $stacked
const idx stack = (uint)band / (uint)bands, row_in_plane = (band - stack * bands) * height + row_in_band;
if (row_in_plane >= plane) return;
const idx top = stack * depth * plane, bottom = top + min(rows - top, depth * plane);
#pragma unroll 1
for (idx i = top + row_in_plane; i < bottom; i += plane) {
  $use{aligned_lanes}
  $main
}
#else
const idx i = band * height + row_in_band;
if (i >= rows) return;
$use{aligned_lanes}
$main
#endif

// A transposed operand is read down its columns into a tile, and from there along the rows. Each time,
// a warp's 32 items take neighbours in memory. The odd pitch spreads a tile's rows over all banks.
//: tiled_loop gpu
// Uses: blocks, cols, rows
$tiles
if (rows == 0) return;
const idx gap = 32, pitch = $HEIGHT + 1, member = get_local_id(0) % 32, warp = get_local_id(0) / 32;
const idx band = (uint)$GROUPID / (uint)blocks;
const idx top = band * $HEIGHT, left = ((idx)$GROUPID - band * blocks) * $WIDTH;
#pragma unroll
for (int pass = 0; pass < $WIDTH * 32 / $GROUP; pass++) {
  const idx column = warp + pass * ($GROUP / 32), slot = column * pitch + member;
  // Past the matrix's edge, its last row or column stands in.
  const idx i = min(top + member, rows - 1), j = min(left + column, cols - 1);
  $fill
}
barrier(CLK_LOCAL_MEM_FENCE);
const idx j = left + member;
const int count = j < cols ? min((cols - j + 31) / 32, (idx)$W) : 0;
for (int pass = 0; pass < $HEIGHT * 32 / $GROUP; pass++) {
  const idx i = top + warp + pass * ($GROUP / 32);
  if (i < rows && count > 0) {
    $main
  }
  $use{rejoin}
}
