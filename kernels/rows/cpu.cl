// Rows that a CPU reduces or scans, and then uses again. Each fold makes a pass, which leaves the row in
// the cache for the next, and its scans and expensive values in stashes.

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

// As in `scan/cpu.cl`.
//: scan_step
// Uses: carry, count, part
// Declares: own, v
$R own = @with.scan_elements($x, count);
const $T v$n = @with.finish_after(carry.high, @with.merge(part, own));
$fields{own.$f = ($V)(own.$f.s7);}
part = @with.merge(part, own);

//: scan_pass
// Uses: cols
{
  @with.carry carry = @with.no_carry();
  for (idx j = 0; j < cols;) {
    const idx right = min(cols, j + 32 * $W);
    $R part = carry.low;
    $use{fold_vectors}
    carry = @with.advance(carry, part);
  }
}

//: passes_loop cpu
// Uses: cols, height, rows
$stashes
const idx gap = 1, left = 0, right = cols, bottom = min(rows, ((idx)$GROUPID + 1) * height);
for (idx i = (idx)$GROUPID * height; i < bottom; i++) {
  // The values that the whole row shares are computed as if at its start.
  const idx j = 0;
  const int count = 1;
  $passes
#if $stores
  $use{along_row}
#endif
}
$use{drain}
