; passes: lower-atomic
define { i8, i1 } @f(ptr %p, i8 %x) {
  fence seq_cst
  %a = load atomic i8, ptr %p syncscope("singlethread") acquire, align 1
  %b = atomicrmw volatile nand ptr %p, i8 %a monotonic
  %c = atomicrmw udec_wrap ptr %p, i8 %b monotonic
  %d = atomicrmw uinc_wrap ptr %p, i8 %c monotonic
  store atomic i8 %d, ptr %p release, align 1
  %e = cmpxchg weak ptr %p, i8 %x, i8 3 seq_cst monotonic
  ret { i8, i1 } %e
}
