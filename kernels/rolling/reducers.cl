// The reducers as this loop calls them. It takes in each element three times, so some have a quicker form.

// What a tile holds for an element.
//: held = $0

//: roll_start = @with.start()
//: roll_add = @with.add($0, $1)
//: roll_merge = @with.merge($0, $1)
//: roll_finish = @with.finish($0, $1)

// The same for the two ends of a window. They start from its middle, and from an element that is in all of a slot's windows.
//: var_end_start,std_end_start
INLINE $R $self($R middle, $T x) {
  $R s = @with.start();
  s.centre = middle.count == @zero ? x : middle.centre;
  return s;
}

// So all parts of a variance have one centre, and merge as plain sums.
//: var_end_add,std_end_add
INLINE $R $self($R s, $T x) { return @with.add_deviation(s, x); }

//: var_end_merge,std_end_merge
INLINE $R $self($R a, $R b) {
  const $V centre = a.centre;
  $fields{a.$f += b.$f;}
  a.centre = centre;
  return a;
}

//: end_start
INLINE $R $self($R middle, $T x) { return @with.roll_start; }
//: end_add = @with.roll_add($0, $1)
//: end_merge = @with.roll_merge($0, $1)

// The scale of a mean's second sum is large enough for ordinary numbers to stay normal, so it needs no test.
//: mean_roll_add
INLINE $R $self($R s, $T x) { s.value += x; s.large = @fma(x, ($V)(0x1p-40), s.large); return s; }

//: mean_roll_finish
INLINE $T $self($R s, $V divisor) {
  const $M is_finite = @finite(s.value);
  return (is_finite ? s.value : s.large) / divisor * (is_finite ? ($V)(1.0) : ($V)(0x1p40));
}

// A CPU takes seven instructions for a floating extreme that keeps NaN, and one for that of integers. So it holds each
// number as an integer of the same order, and NaN as the one that beats all others.
//: ordered_bits
INLINE $V $self($V x) { return as_$V(as_$M(x) ^ as_$M(as_$U(as_$M(x) >> (8 * sizeof($S) - 1)) >> 1)); }

//: min_held cpu real = $0 != $0 ? -@zero : @ordered_bits($0)
//: max_held cpu real = $0 != $0 ? as_$V(~as_$M(-@zero)) : @ordered_bits($0)
//: min_winner = as_$V(min(as_$M($0), as_$M($1)))
//: max_winner = as_$V(max(as_$M($0), as_$M($1)))
//: min_roll_start,max_roll_start cpu real = ($R){@ordered_bits(@with.start().value)}
//: min_roll_add,max_roll_add cpu real = ($R){@with.winner($0.value, $1)}
//: min_roll_merge,max_roll_merge cpu real = @with.roll_add($0, $1.value)
//: min_roll_finish,max_roll_finish cpu real
INLINE $T $self($R s, $V divisor) { return @ordered_bits(s.value); }
