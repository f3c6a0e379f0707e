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
