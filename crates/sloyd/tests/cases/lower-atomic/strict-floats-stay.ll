; passes: lower-atomic
define float @f(ptr %p, float %x) strictfp {
  %old = atomicrmw fadd ptr %p, float %x seq_cst
  ret float %old
}
