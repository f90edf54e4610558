// Reductions and scans for a CPU. The folded axis is cut into `splits` chunks. Phase 0 folds each
// chunk, and phase 1 merges their partial states.

// Folds row `i` from `j` up to `right`.
//: fold_vectors
#if $cheap
for (const int count = $W; j <= right - $W; j += $W) {
  $step
}
#endif
while (j < right) {
  const int count = min(right - j, (idx)$W);
  $step
  j += count;
}

// Folds row `i` from `begin` to `end` onto the piles, and leaves the last run in the parts.
//: fold_chunk
for (idx j = begin;;) {
  const idx right = min(end, j + 32 * $W);
  $use{fold_vectors}
  if (j == end) break;
  $folds{@with.push(&pile$n, part$n); part$n = @with.start();}
}

// Phase 0 scans the first chunk and folds the middle ones. Phase 1 scans all but the first.
//: scan_row
const idx split = task + phase, begin = split * chunk, end = min(cols, begin + chunk);
if (phase == 0 && split > 0) {
  $use{fold_chunk}
  partials0[i * splits + split] = @with.merge_lanes(@with.total(&pile0, part0));
  continue;
}
for (idx n = 0; n < split; n++) @with.push(&pile0, partials0[i * splits + n]);
for (idx j = begin; j < end;) {
  const $R carry = @with.total(&pile0, @with.start());
  $R part = @with.start();
  for (int steps = 0; steps < 32 && j < end; steps++) {
    const int count = min(end - j, $W - (($origin + j) & ($W - 1)));
    $R own;
    {
      $feed
      own = @with.add(@with.start(), $x);
    }
    own = @with.scan_lanes(@with.keep_live(own, @with.start(), count));
    const $T collected = @with.finish(@with.merge(carry, @with.merge(part, own)), 1);
    $main
    $fields{own.$f = ($V)(own.$f.s7);}
    part = @with.merge(part, own);
    j += count;
  }
  @with.push(&pile0, part);
}
if (phase == 0 && splits > 1) partials0[i * splits] = @with.total(&pile0, @with.start());

// The lanes run along each row. An item has `height` rows of one chunk.
//: fold_loop cpu
if (rows == 0) return;
const idx gap = 1, task = (idx)get_group_id(0) / bands, band = (idx)get_group_id(0) - task * bands;
for (idx i = band * height; i < min(rows, (band + 1) * height); i++) {
  $folds{@with.pile pile$n; pile$n.count = 0;}
  $folds{$R part$n = @with.start();}
#if $scan
  $folds{$use{scan_row}}
#else
  if (phase == 0) {
    const idx begin = task * chunk, end = min(cols, begin + chunk);
    $use{fold_chunk}
  }
  for (idx n = 0; n < splits * phase; n++) {
    $folds{@with.push(&pile$n, partials$n[i * splits + n]);}
  }
  $folds{$R total$n = @with.total(&pile$n, part$n);}
  if (phase == 0 && splits > 1) {
    $folds{partials$n[i * splits + task] = total$n;}
    continue;
  }
  $folds{total$n = @with.merge_lanes(total$n);}
  const idx j = i;
  const int count = 1;
  {
    const idx i = 0;
    $main
  }
#endif
}
$use{drain}

// Takes in the vectors at column `j`, the `v`-th of the strip, from row `top` to `bottom`.
//: step_across
$folds{$R part$n = parts$n[v];}
for (idx i = top; i < bottom; i++) {
  {
    $step
  }
#if $scan
  $folds{const $T collected = @with.finish(@with.merge(carries[v], part0), 1);}
  $main
#endif
}
$folds{parts$n[v] = part$n;}

// Each lane folds a column of its own. An item has `width` columns of one chunk of the rows, and
// walks down them a `stretch` at a time, so that it reads along the rows.
//: fold_across_loop cpu
if (rows == 0) return;
const idx gap = 1, task = (idx)get_group_id(0) / blocks, block = (idx)get_group_id(0) - task * blocks;
const idx begin = task * chunk, end = phase ? begin : min(rows, begin + chunk);
const idx last = min(cols, (block + 1) * width), all_vectors = (cols + $W - 1) / $W;
$folds{@with.pile piles$n[$STRIP]; $R parts$n[$STRIP];}
#if $scan
$folds{$R carries[$STRIP];}
#endif
for (idx left = block * width; left < last; left += stretch) {
  const idx right = min(last, left + stretch), vectors = (right - left + $W - 1) / $W;
  for (idx v = 0; v < vectors; v++) {
    $folds{piles$n[v].count = 0; parts$n[v] = @with.start();}
#if $scan
    carries[v] = parts0[v];
#endif
  }
  for (idx top = begin; top < end; top += 4) {
    const idx bottom = min(end, top + 4);
    for (idx v = 0; top > begin && (top - begin) % 32 == 0 && v < vectors; v++) {
      $folds{@with.push(&piles$n[v], parts$n[v]); parts$n[v] = @with.start();}
#if $scan
      $folds{carries[v] = @with.total(&piles0[v], parts0[v]);}
#endif
    }
    idx v = 0, j = left;
#if $cheap
    for (const int count = $W; j <= right - $W; v++, j += $W) {
      $use{step_across}
    }
#endif
    for (; j < right; v++, j += $W) {
      const int count = min(right - j, (idx)$W);
      $use{step_across}
    }
  }
#if $scan
#else
  for (idx v = 0; v < vectors; v++) {
    const idx i = 0, j = left + v * $W;
    const int count = min(right - j, (idx)$W);
    for (idx n = 0; n < splits * phase; n++) {
      $folds{@with.push(&piles$n[v], partials$n[n * all_vectors + j / $W]);}
    }
    $folds{const $R total$n = @with.total(&piles$n[v], parts$n[v]);}
    if (phase == 0 && splits > 1) {
      $folds{partials$n[task * all_vectors + j / $W] = total$n;}
      continue;
    }
    $main
  }
#endif
}
$use{drain}
