// Rows or columns that are reduced and then used again, for a CPU. Each fold makes a pass, which
// leaves them in the cache for the next, and its dear values in stashes.

//: row_pass cpu
$R total$n;
{
  @with.pile pile;
  pile.count = 0;
  for (idx j = 0;; @with.push(&pile, total$n)) {
    const idx right = min(cols, j + 32 * $W);
    total$n = @with.start();
    $use{fold_vectors}
    if (j == cols) break;
  }
  total$n = @with.merge_lanes(@with.total(&pile, total$n));
}

//: whole_row_loop cpu
$stashes
const idx gap = 1, left = 0, right = cols, bottom = min(rows, ((idx)get_group_id(0) + 1) * height);
for (idx i = (idx)get_group_id(0) * height; i < bottom; i++) {
  $passes
  $use{along_row}
}
$use{drain}

// Each lane has a short column of its own. A GPU does the same.
//: column_pass
$R total$n = @with.start();
#if $gpu
#pragma unroll 4
#endif
for (idx i = 0; i < rows; i++) {
  $step
}

//: column_passes
$passes
for (idx i = 0; i < rows; i++) {
  $main
}

//: whole_column_loop cpu
$stashes
const idx gap = 1, left = (idx)get_group_id(0) * width, right = min(cols, left + width);
for (idx j = left; j < right; j += $W) {
  const int count = min(right - j, (idx)$W);
  $use{column_passes}
}
$use{drain}
