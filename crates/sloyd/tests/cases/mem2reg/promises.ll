; passes: mem2reg
define ptr @nonnull_is_assumed(ptr %p) {
  %s = alloca ptr
  store ptr %p, ptr %s
  %r = load ptr, ptr %s, !nonnull !{}, !noundef !{}
  ret ptr %r
}

define ptr @not_if_it_only_poisons(ptr %p) {
  %s = alloca ptr
  store ptr %p, ptr %s
  %r = load ptr, ptr %s, !nonnull !{}
  ret ptr %r
}

define ptr @not_if_it_is_known(ptr nonnull %p) {
  %s = alloca ptr
  store ptr %p, ptr %s
  %r = load ptr, ptr %s, !nonnull !{}, !noundef !{}
  ret ptr %r
}

define ptr @assumed_straight_after_a_new_phi(i1 %c, ptr %p, ptr %q) {
entry:
  %s = alloca ptr
  store ptr %p, ptr %s
  br label %loop
loop:
  %r = load ptr, ptr %s, !nonnull !{}, !noundef !{}
  store ptr %q, ptr %s
  br i1 %c, label %loop, label %end
end:
  ret ptr %r
}
