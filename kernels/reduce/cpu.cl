// Reductions along rows, for a CPU. A row is cut into `splits` chunks. Phase 0 folds each chunk, and
// phase 1 merges their partial states. Within a chunk, each lane adds 32 elements in a chain, and the
// chains go onto a pile.

//: end_chain
// Uses: part, pile
$folds{@with.push(&pile$n, part$n); part$n = @with.start();}

// Folds row `i` from `begin` to `end` onto the piles, and leaves the last chain in the parts.
//: fold_chunk
// Uses: begin, end
for (idx j = begin;;) {
  const idx right = min(end, j + 32 * $W);
  $use{fold_vectors}
  if (j == end) break;
  $use{end_chain}
}

// With `joins_rows`, all rows have one result. A result has `parts` partial states.
//: reduce_loop cpu
// Uses: chunk, cols, height, partials, parts, phase, splits
$use{find_band}
const idx begin = task * chunk, end = min(cols, begin + chunk);
#if $joins_rows
const idx together = height;
#else
const idx together = 1;
#endif
for (idx row = top; row < bottom; row += together) {
  $folds{@with.pile pile$n; pile$n.count = 0;}
  $folds{$R part$n = @with.start();}
  for (idx i = row; phase == 0 && i < min(bottom, row + together); i++) {
    if (i > row) {
      $use{end_chain}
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
