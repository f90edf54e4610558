// Reductions and scans for a CPU. The folded axis is cut into `splits` chunks. Phase 0 folds each
// chunk, and phase 1 merges their partial states.

// Folds row `i` from `j` up to `right`.
//: fold_vectors
#if $cheap
for (const int count = $W; j <= right - $W; j += $W) {
  $prefetch
  $step
}
#endif
while (j < right) {
  const int count = min(right - j, (idx)$W);
  $prefetch
  $step
  j += count;
}

//: end_run
$folds{@with.push(&pile$n, part$n); part$n = @with.start();}

// Folds row `i` from `begin` to `end` onto the piles, and leaves the last run in the parts.
//: fold_chunk
for (idx j = begin;;) {
  const idx right = min(end, j + 32 * $W);
  $use{fold_vectors}
  if (j == end) break;
  $use{end_run}
}

// The lanes run along each row. An item has `height` rows of one chunk.
//: find_band
if (rows == 0) return;
const idx gap = 1, task = (idx)get_group_id(0) / bands, band = (idx)get_group_id(0) - task * bands;
const idx top = band * height, bottom = min(rows, top + height);

// With `whole`, all rows have one result. A result has `parts` partial states.
//: fold_loop cpu
$use{find_band}
const idx begin = task * chunk, end = min(cols, begin + chunk);
#if $whole
const idx together = height;
#else
const idx together = 1;
#endif
for (idx row = top; row < bottom; row += together) {
  $folds{@with.pile pile$n; pile$n.count = 0;}
  $folds{$R part$n = @with.start();}
  for (idx i = row; phase == 0 && i < min(bottom, row + together); i++) {
    if (i > row) {
      $use{end_run}
    }
    $use{fold_chunk}
  }
  const idx first = row / together * splits;
  for (idx n = 0; n < parts * phase; n++) {
    $folds{@with.push(&pile$n, partials$n[first + n]);}
  }
  $folds{$R total$n = @with.total(&pile$n, part$n);}
  if (phase == 0 && parts > 1) {
    $folds{partials$n[first + task] = total$n;}
    continue;
  }
  $folds{total$n = @with.merge_lanes(total$n);}
  const idx i = 0, j = row;
  const int count = 1;
  $main
}
$use{drain}

//: scan_vector
$R own;
{
  $prefetch
  $feed
  own = @with.scan_elements($x, count);
}
if (stores) {
  const $T collected = @with.finish_chunk(outer, inner.high, @with.merge(part, own));
  $main
}
$fields{own.$f = ($V)(own.$f.s7);}
part = @with.merge(part, own);
j += count;

// Phase 0 scans the first chunk, and goes through the middle ones for their totals. Phase 1 scans all
// but the first.
//: scan_loop cpu
$use{find_band}
const idx split = task + phase, begin = split * chunk, end = min(cols, begin + chunk);
const bool stores = phase == 1 || split == 0;
for (idx i = top; i < bottom; i++) {
  @with.carry outer = @with.no_carry();
  for (idx n = 0; n < phase * split; n++) outer = @with.advance_over(outer, partials0[i * splits + n]);
  @with.carry inner = @with.inner_carry(outer);
  for (idx j = begin; j < end;) {
    $R part = inner.low;
    // A short first vector aligns the stores.
    for (const idx right = min(end, j + 32 * $W - (($origin + j) & ($W - 1))); j < right;) {
#if $cheap
      for (const int count = $W; (($origin + j) & ($W - 1)) == 0 && j <= right - $W;) {
        $use{scan_vector}
      }
      if (j == right) break;
#endif
      const int count = min(right - j, $W - (($origin + j) & ($W - 1)));
      $use{scan_vector}
    }
    inner = @with.advance(inner, part);
  }
  if (phase == 0 && splits > 1) partials0[i * splits + split] = inner.high;
}
$use{drain}
