// Many products of `$ROWS` by `$INNER` with `$INNER` by `$COLS`.
//
// Both sides and the result are each one long row, of matrix after matrix. A group copies `$HELD`
// matrices of each side on chip, multiplies them there, and hands the results on. So memory is read and
// written in order, however short a matrix's rows are.
//
//   left    | A0 | A1 | A2 | A3 | ...        with `shares_right`, there is only B0
//   right   | B0 | B1 | B2 | B3 | ...
//   result  | C0 | C1 | C2 | C3 | ...
//           '-group 0-'-group 1-'

//: find_sides
const idx held = min(matrices - first, (idx)$HELD), i = 0;
const idx left_start = first * ($ROWS * $INNER), left_len = held * ($ROWS * $INNER);
const idx result_start = first * ($ROWS * $COLS), result_len = held * ($ROWS * $COLS);
#if $shares_right
const idx right_start = 0, right_len = $INNER * $COLS;
#else
const idx right_start = first * ($INNER * $COLS), right_len = held * ($INNER * $COLS);
#endif

// Finds an item's lanes among the `len` elements from `start` on.
//: find_lanes
const idx j = start + min(item, len - 1);
const int count = (uint)(len - item + $GROUP - 1) / $GROUP;

//: tiny_loop gpu
__local $X lefts[$LEFTLANES * $GROUP], rights[$RIGHTLANES * $GROUP];
if (matrices == 0) return;
const idx first = (idx)$GROUPID * $HELD, item = get_local_id(0), gap = $GROUP;
$use{find_sides}
// Both sides' loads are in flight before either is stored.
$X left_lanes[$LEFTLANES], right_lanes[$RIGHTLANES];
{
  const idx start = left_start, len = left_len;
  $use{find_lanes}
  $X *lanes = left_lanes;
  $left
}
{
  const idx start = right_start, len = right_len;
  $use{find_lanes}
  $X *lanes = right_lanes;
  $right
}
#pragma unroll
for (int lane = 0; lane < $LEFTLANES; lane++) lefts[item + lane * $GROUP] = left_lanes[lane];
#pragma unroll
for (int lane = 0; lane < $RIGHTLANES; lane++) rights[item + lane * $GROUP] = right_lanes[lane];
barrier(CLK_LOCAL_MEM_FENCE);

$X sums[$W];
#pragma unroll
for (int lane = 0; lane < $W; lane++) {
  // Rows are counted through all the group's matrices.
  const uint at = min((uint)item + lane * $GROUP, (uint)($HELD * $ROWS * $COLS - 1)), row = at / $COLS;
  __local const $X *a = lefts + row * $INNER;
  __local const $X *b = rights + row / $ROWS % $RIGHTS * ($INNER * $COLS) + at % $COLS;
  sums[lane] = @one.from_real(0);
#pragma unroll
  for (int k = 0; k < $INNER; k++) sums[lane] = @one.fma(a[k], b[k * $COLS], sums[lane]);
}
const idx start = result_start, len = result_len;
$use{find_lanes}
if (count > 0) {
  const $T collected = @from_array(sums);
  $main
}
$use{rejoin}

// Runs the section `$inner` on each vector of the `len` elements from `start` on.
//: each_vector
idx at = 0;
#if $cheap
for (const int count = $W; at <= len - $W; at += $W) {
  const idx j = start + at;
  $use{$inner}
}
#endif
for (; at < len; at += $W) {
  const idx j = start + at;
  const int count = min(len - at, (idx)$W);
  $use{$inner}
}

//: read_left
$X *lanes = lefts + at;
$leftprefetch
$left

//: read_right
$X *lanes = rights + at;
$rightprefetch
$right

//: write_results
const $T collected = @from_array(sums + at);
$main

// A row of a result is one vector. Its lanes past `$COLS` spill into the next row, which overwrites them.
//: multiply_rows
for (idx matrix = 0; matrix < held; matrix++) {
  $T b[$INNER];
#pragma unroll
  for (int k = 0; k < $INNER; k++) b[k] = @from_array(rights + (matrix % $RIGHTS * $INNER + k) * $COLS);
#pragma unroll 4
  for (int m = 0; m < $ROWS; m++) {
    const idx row = matrix * $ROWS + m;
    $T sum = @from_real(0);
#pragma unroll
    for (int k = 0; k < $INNER; k++) sum = @fma(@splat(lefts[row * $INNER + k]), b[k], sum);
    @to_array(sum, sums + row * $COLS);
  }
}

// An item has `share` matrices. Each array ends in room for a whole vector, and starts as zeros so that
// the spare lanes hold no slow subnormal numbers.
//: tiny_loop cpu
$X lefts[$HELD * $ROWS * $INNER + 16] = {0}, rights[$RIGHTS * $INNER * $COLS + 16] = {0}, sums[$HELD * $ROWS * $COLS + 16] = {0};
const idx gap = 1, begin = (idx)$GROUPID * share, end = min(matrices, begin + share);
for (idx first = begin; first < end; first += $HELD) {
  $use{find_sides}
  {
    const idx start = left_start, len = left_len;
    $use{each_vector read_left}
  }
  {
    const idx start = right_start, len = right_len;
    $use{each_vector read_right}
  }
  $multiply
  const idx start = result_start, len = result_len;
  $use{each_vector write_results}
}
$use{drain}
