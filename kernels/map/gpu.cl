// Elementwise loops for a GPU.
//
// An item's lanes lie `gap` columns apart, and neighbouring items take neighbouring columns. Every
// load is then coalesced whatever its offset, and several are in flight at once. Bytes are too
// small for that, so with `wordwise` an item has sixteen neighbours instead.

// Finds the lanes of item `member`, of `span` that begin at column `start`. They move back so that their
// stores begin on a boundary.
//: aligned_lanes
#if $wordwise
const idx gap = 1, from = start + member * $W - ($origin & ($W - 1)), j = max(from, (idx)0);
#else
const idx gap = span, from = start + member - ($origin & (min(gap, (idx)$ALIGNMENT) - 1)), j = from < 0 ? from + gap : from;
#endif
const idx end = min(cols, from + gap * $W);
if (j >= end) return;
const int count = (uint)(end - j + gap - 1) / (uint)gap;

//: flat_loop gpu
const idx span = $GROUP, member = get_local_id(0), start = (idx)$GROUPID * (span * $W), i = 0;
$use{aligned_lanes}
$main

// A run of `span` items, a warp on NVIDIA, takes a strip of one row. A group has `1 << shift` runs
// along each of its rows, and there are `blocks` groups along the matrix.
//: row_loop gpu
if (rows == 0) return;
const idx span = $GROUP < 32 ? $GROUP : 32, run = get_local_id(0) / span, member = get_local_id(0) % span;
const idx group = $GROUPID, band = (uint)group / (uint)blocks, i = band * ($GROUP / span >> shift) + (run >> shift);
if (i >= rows) return;
const idx start = (((group - band * blocks) << shift) + (run & ((1 << shift) - 1))) * (span * $W);
$use{aligned_lanes}
$main

// A transposed operand is read down its columns into a tile, and from there along the rows. The odd
// pitch spreads a tile's rows over all banks.
//: tiled_loop gpu
$tiles
if (rows == 0) return;
const idx gap = 32, pitch = $HEIGHT + 1, across = get_local_id(0) % 32, down = get_local_id(0) / 32;
const idx band = (uint)$GROUPID / (uint)blocks;
const idx top = band * $HEIGHT, left = ((idx)$GROUPID - band * blocks) * $WIDTH;
#pragma unroll
for (int pass = 0; pass < $WIDTH * 32 / $GROUP; pass++) {
  const idx column = down + pass * ($GROUP / 32), slot = column * pitch + across;
  const idx i = min(top + across, rows - 1), j = min(left + column, cols - 1);
  $fill
}
barrier(CLK_LOCAL_MEM_FENCE);
const idx j = left + across;
const int count = j < cols ? min((cols - j + 31) / 32, (idx)$W) : 0;
for (int pass = 0; pass < $HEIGHT * 32 / $GROUP; pass++) {
  const idx i = top + down + pass * ($GROUP / 32);
  if (i < rows && count > 0) {
    $main
  }
  $use{rejoin}
}
