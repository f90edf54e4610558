// The matrix product for a CPU.
//
// An item computes a block of `$HEIGHT` by `$WIDTH`. It packs both sides `$SLAB` deep into panels of
// `$W` rows or columns, and multiplies them `$ROWS` by `$COLS` at a time in registers.

//: matmul_loop cpu
// Uses: chunk, cols, inner, left_down, phase, right_down, rows
if (rows == 0) return;
const idx gap = 1;
if (phase == 1) {
  for (idx i = $GROUPID; i < rows; i += $GROUPS) {
    for (idx j = 0; j < cols; j += $W) {
      const int count = min(cols - j, (idx)$W);
      $use{add_splits}
    }
  }
  $use{drain}
  return;
}

$use{find_tile}
const idx top = band * $HEIGHT, left = block * $WIDTH, end = min(inner, (split + 1) * chunk);
const int height = min(rows - top, (idx)$HEIGHT), width = min(cols - left, (idx)$WIDTH);
const int left_panels = (height + $W - 1) / $W, right_panels = (width + $COLS - 1) / $COLS * ($COLS / $W);
// Spare rows keep the panels from sharing cache sets.
$X left_pack[$HEIGHT / $W][($SLAB + 2) * $W];
$T right_pack[$WIDTH / $W][$SLAB + 2], sums[$HEIGHT][$WIDTH / $W], totals[$HEIGHT][$WIDTH / $W];
// Each slab is a chain of its own. In a long product their sums are carried over into the totals.
const bool is_long = chunk > 16 * $SLAB;
for (int m = 0; m < left_panels * $W; m++) {
  for (int n = 0; n < right_panels; n++) sums[m][n] = @from_real(0);
  for (int n = 0; is_long && n < right_panels; n++) totals[m][n] = @from_real(0);
}

for (idx next = split * chunk; next < end; next += $SLAB) {
  const int depth = min(end - next, (idx)$SLAB);
  // Each side is walked the way that it lies in memory.
  for (int p = 0; p < (left_down ? left_panels : depth); p++) {
    for (int q = 0; q < (left_down ? depth : left_panels); q++) {
      const int panel = left_down ? p : q, k = left_down ? q : p;
      const idx i = next + k, j = top + panel * $W;
      const int count = min(rows - j, (idx)$W);
      $X *lanes = &left_pack[panel][k * $W];
      $left
    }
  }
  for (int p = 0; p < (right_down ? right_panels : depth); p++) {
    for (int q = 0; q < (right_down ? depth : right_panels); q++) {
      const int panel = right_down ? p : q, k = right_down ? q : p;
      const idx i = next + k, j = min(left + panel * $W, cols - 1);
      const int count = min(cols - j, (idx)$W);
      $X lanes[$W];
      $right
      right_pack[panel][k] = @from_array(lanes);
    }
  }

  for (int panel = 0; panel < right_panels; panel += $COLS / $W) {
    for (int row = 0; row < height; row += $ROWS) {
      const $X *a = &left_pack[row / $W][row % $W];
      $T own[$ROWS][$COLS / $W];
#pragma unroll
      for (int n = 0; n < $ROWS * $COLS / $W; n++) own[n % $ROWS][n / $ROWS] = @from_real(0);
#pragma unroll 2
      for (int k = 0; k < depth; k++) {
#pragma unroll
        for (int m = 0; m < $ROWS; m++) {
          const $T factor = @splat(a[k * $W + m]);
#pragma unroll
          for (int n = 0; n < $COLS / $W; n++) own[m][n] = @fma(factor, right_pack[panel + n][k], own[m][n]);
        }
      }
#pragma unroll
      for (int n = 0; n < $ROWS * $COLS / $W; n++) {
        $T *sum = &sums[row + n % $ROWS][panel + n / $ROWS];
        *sum = @add(*sum, own[n % $ROWS][n / $ROWS]);
      }
    }
  }
  for (int m = 0; is_long && next / $SLAB % 16 == 15 && m < height; m++) {
    for (int n = 0; n < right_panels; n++) @carry_over(&totals[m][n], &sums[m][n]);
  }
}

for (int m = 0; m < height; m++) {
  for (int n = 0; n * $W < width; n++) {
    const idx i = top + m, j = left + n * $W;
    const int count = min(cols - j, (idx)$W);
    const $T collected = is_long ? @add(totals[m][n], sums[m][n]) : sums[m][n];
    $use{emit_sums}
  }
}
$use{drain}
