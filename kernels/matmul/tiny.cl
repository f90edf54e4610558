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
// Uses: first, matrices
// Declares: held, i, left_len, left_start, result_len, result_start, right_len, right_start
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
// Uses: item, len, start
// Declares: count, j
const idx j = start + min(item, len - 1);
const int count = (uint)(len - item + $GROUP - 1) / $GROUP;

//: tiny_loop gpu
// Uses: matrices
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
// Uses: len, start
// Declares: at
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
// Uses: at, lefts
// Declares: lanes
$X *lanes = lefts + at;
$leftprefetch
$left

//: read_right
// Uses: at, rights
// Declares: lanes
$X *lanes = rights + at;
$rightprefetch
$right

//: write_results
// Uses: at, sums
// Declares: collected
const $T collected = @from_array(sums + at);
$main

// Several rows at a time, and a vector of their columns. Lanes past `$COLS` and rows past the matrix spill
// into results that come later, so the vectors of a row go from last to first.
//: multiply_rows
// Uses: held, lefts, rights, sums
// Declares: height, products
#ifdef __AVX512F__
#define MOST_ROWS 8
#else
#define MOST_ROWS 4
#endif
#if $shares_right
#define AT_ONCE MOST_ROWS
const int products = 1, height = held;
#else
// As few passes over the rows as there can be, of equal height.
#define PASSES (($ROWS + MOST_ROWS - 1) / MOST_ROWS)
#define AT_ONCE (($ROWS + PASSES - 1) / PASSES)
const int products = held, height = $ROWS;
#endif
for (int product = 0; product < products; product++) {
  const $X *b = rights + product * ($INNER * $COLS);
  for (int row = product * height; row < (product + 1) * height; row += AT_ONCE) {
#pragma unroll 1
    for (int column = ($COLS - 1) / $W * $W; column >= 0; column -= $W) {
      $T own[AT_ONCE];
#pragma unroll
      for (int m = 0; m < AT_ONCE; m++) own[m] = @from_real(0);
#pragma unroll 4
      for (int k = 0; k < $INNER; k++) {
        const $T factor = @from_array(b + k * $COLS + column);
#pragma unroll
        for (int m = 0; m < AT_ONCE; m++) own[m] = @fma(@splat(lefts[(row + m) * $INNER + k]), factor, own[m]);
      }
#pragma unroll
      for (int m = 0; m < AT_ONCE; m++) @to_array(own[m], sums + (row + m) * $COLS + column);
    }
  }
}

// An item has `share` matrices. The arrays start as zeros, so that their spare ends hold no slow
// subnormal numbers.
//: tiny_loop cpu
// Uses: matrices, share
#define ALIGNED __attribute__((aligned(64)))
$X lefts[$HELD * $ROWS * $INNER + $SPARE] ALIGNED = {0};
$X rights[$RIGHTS * $INNER * $COLS + $SPARE] ALIGNED = {0};
$X sums[$HELD * $ROWS * $COLS + $SPARE] ALIGNED = {0};
const idx gap = 1, begin = (idx)$GROUPID * share, end = min(matrices, begin + share);
for (idx first = begin; first < end; first += $HELD) {
  $use{find_sides}
  {
    const idx start = left_start, len = left_len;
    $use{each_vector read_left}
  }
#if $shares_right
  if (first == begin)
#endif
  {
    const idx start = right_start, len = right_len;
    $use{each_vector read_right}
  }
  $multiply
  const idx start = result_start, len = result_len;
  $use{each_vector write_results}
}
$use{drain}
