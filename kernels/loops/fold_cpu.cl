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
const $T collected = @with.finish_after(carry, @with.merge(part, own));
$main
$fields{own.$f = ($V)(own.$f.s7);}
part = @with.merge(part, own);
j += count;

// Phase 0 scans the first chunk and folds the middle ones. Phase 1 scans all but the first.
//: scan_loop cpu
$use{find_band}
const idx split = task + phase, begin = split * chunk, end = min(cols, begin + chunk);
for (idx i = top; i < bottom; i++) {
  @with.pile pile0;
  pile0.count = 0;
  if (phase == 0 && split > 0) {
    $R part0 = @with.start();
    $use{fold_chunk}
    partials0[i * splits + split] = @with.merge_lanes(@with.total(&pile0, part0));
    continue;
  }
  for (idx n = 0; n < split; n++) @with.push(&pile0, partials0[i * splits + n]);
  for (idx j = begin; j < end;) {
    const $R carry = @with.total(&pile0, @with.start());
    $R part = @with.start();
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
    @with.push(&pile0, part);
  }
  if (phase == 0 && splits > 1) partials0[i * splits] = @with.total(&pile0, @with.start());
}
$use{drain}
