// Rows that are reduced and then used again, for a CPU. Each fold makes a pass, which leaves the row
// in the cache for the next, and its expensive values in stashes.

//: row_pass cpu
// Uses: cols
// Declares: total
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

//: rows_loop cpu
// Uses: cols, height, rows
$stashes
const idx gap = 1, left = 0, right = cols, bottom = min(rows, ((idx)$GROUPID + 1) * height);
for (idx i = (idx)$GROUPID * height; i < bottom; i++) {
  $passes
  $use{along_row}
}
$use{drain}
