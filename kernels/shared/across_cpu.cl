// Reductions and scans down columns, for a CPU. Each lane folds a column of its own. The rows are cut
// into `splits` chunks, whose phases are as in `reduce/cpu.cl` and `scan/cpu.cl`.

// Starts the `v`-th vector of the strip from the totals of the `earlier` chunks.
//: begin_columns
// Uses: all_vectors, earlier, inner, left, outer, partials, parts, piles, v
// Declares: carry
#if $scan
$folds{@with.carry carry = @with.no_carry();}
for (idx n = 0; n < earlier; n++) {
  $folds{carry = @with.advance_over(carry, partials0[n * all_vectors + left / $W + v]);}
}
outer[earlier ? v : 0] = carry;
$folds{inner[v] = @with.inner_carry(carry).high;}
#else
$folds{piles$n[v].count = 0;}
for (idx n = 0; n < earlier; n++) {
  $folds{@with.push(&piles$n[v], partials$n[n * all_vectors + left / $W + v]);}
}
#endif
$folds{parts$n[v] = @with.start();}

// Takes in the vectors at column `j`, the `v`-th of the strip, from row `top` to `bottom`.
//: accumulate_across
// Uses: bottom, earlier, inner, outer, parts, phase, split, top, v
// Declares: before_chain, before_chunk, part
$folds{$R part$n = parts$n[v];}
#if $scan
$folds{const @with.carry before_chunk = outer[earlier ? v : 0]; const $R before_chain = inner[v];}
#endif
for (idx i = top; i < bottom; i++) {
  {
    $accumulate
  }
#if $scan
  if (phase == 0 && split > 0) continue;
  $folds{const $T collected = @with.finish_chunk(before_chunk, before_chain, part0);}
  $main
#endif
}
$folds{parts$n[v] = part$n;}

// An item has `width` columns of one chunk. It takes a `strip` of them at a time, and `depth` rows at
// a time, so that it reads along the rows.
//: fold_across_loop cpu
// Uses: blocks, chunk, cols, depth, partials, phase, rows, splits, strip, width
if (rows == 0) return;
const idx gap = 1, task = (idx)$GROUPID / blocks, block = (idx)$GROUPID - task * blocks;
#if $scan
const idx split = task + phase, earlier = phase * split, begin = split * chunk, end = min(rows, begin + chunk);
$folds{@with.carry outer[$STRIP]; $R inner[$STRIP], parts0[$STRIP];}
#else
const idx split = task, earlier = phase * splits, begin = split * chunk, end = phase ? begin : min(rows, begin + chunk);
$folds{@with.pile piles$n[$STRIP]; $R parts$n[$STRIP];}
#endif
const idx last = min(cols, (block + 1) * width), all_vectors = (cols + $W - 1) / $W;
for (idx left = block * width; left < last; left += strip) {
  const idx right = min(last, left + strip), vectors = (right - left + $W - 1) / $W;
  for (idx v = 0; v < vectors; v++) {
    $use{begin_columns}
  }
  for (idx top = begin; top < end; top += depth) {
    const idx bottom = min(end, top + depth);
    for (idx v = 0; top > begin && (top - begin) % 32 == 0 && v < vectors; v++) {
#if $scan
      $folds{const @with.carry carry = @with.advance((@with.carry){inner[v], @with.start()}, parts0[v]);}
      inner[v] = carry.high;
      parts0[v] = carry.low;
#else
      $folds{@with.push(&piles$n[v], parts$n[v]); parts$n[v] = @with.start();}
#endif
    }
    idx v = 0, j = left;
#if $cheap
    for (const int count = $W; j <= right - $W; v++, j += $W) {
      $use{accumulate_across}
    }
#endif
    for (; j < right; v++, j += $W) {
      const int count = min(right - j, (idx)$W);
      $use{accumulate_across}
    }
  }
  for (idx v = 0; v < vectors; v++) {
    const idx i = 0, j = left + v * $W;
#if $scan
    $folds{const $R total0 = @with.merge(inner[v], parts0[v]);}
#else
    $folds{const $R total$n = @with.total(&piles$n[v], parts$n[v]);}
#endif
    if (phase == 0 && splits > 1) {
      $folds{partials$n[split * all_vectors + j / $W] = total$n;}
      continue;
    }
#if !$scan
    const int count = min(right - j, (idx)$W);
    $main
#endif
  }
}
$use{drain}
