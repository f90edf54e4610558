// Reductions and scans down columns, for a CPU. Each lane folds a column of its own. The rows are cut
// into `splits` chunks, whose phases are as in `fold_cpu.cl`.

// Takes in the vectors at column `j`, the `v`-th of the strip, from row `top` to `bottom`.
//: step_across
$folds{$R part$n = parts$n[v];}
for (idx i = top; i < bottom; i++) {
  {
    $step
  }
#if $scan
  if (phase == 0 && split > 0) continue;
  $folds{const $T collected = @with.finish_after(carries[v], part0);}
  $main
#endif
}
$folds{parts$n[v] = part$n;}

// An item has `width` columns of one chunk. It takes a `stretch` of them at a time, and `depth` rows at
// a time, so that it reads along the rows.
//: fold_across_loop cpu
if (rows == 0) return;
const idx gap = 1, task = (idx)get_group_id(0) / blocks, block = (idx)get_group_id(0) - task * blocks;
#if $scan
const idx split = task + phase, earlier = phase * split, begin = split * chunk, end = min(rows, begin + chunk);
$folds{$R carries[$ROOM];}
#else
const idx split = task, earlier = phase * splits, begin = split * chunk, end = phase ? begin : min(rows, begin + chunk);
#endif
const idx last = min(cols, (block + 1) * width), all_vectors = (cols + $W - 1) / $W;
$folds{@with.pile piles$n[$ROOM]; $R parts$n[$ROOM];}
for (idx left = block * width; left < last; left += stretch) {
  const idx right = min(last, left + stretch), vectors = (right - left + $W - 1) / $W;
  for (idx v = 0; v < vectors; v++) {
    $folds{piles$n[v].count = 0; parts$n[v] = @with.start();}
    for (idx n = 0; n < earlier; n++) {
      $folds{@with.push(&piles$n[v], partials$n[n * all_vectors + left / $W + v]);}
    }
  }
  for (idx top = begin; top < end; top += depth) {
    const idx bottom = min(end, top + depth);
    for (idx v = 0; (top - begin) % 32 == 0 && v < vectors; v++) {
      if (top > begin) {
        $folds{@with.push(&piles$n[v], parts$n[v]); parts$n[v] = @with.start();}
      }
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
  for (idx v = 0; v < vectors; v++) {
    const idx i = 0, j = left + v * $W;
    $folds{const $R total$n = @with.total(&piles$n[v], parts$n[v]);}
    if (phase == 0 && splits > 1) {
      $folds{partials$n[split * all_vectors + j / $W] = total$n;}
      continue;
    }
#if $scan
#else
    const int count = min(right - j, (idx)$W);
    $main
#endif
  }
}
$use{drain}
