; passes: inline
; The caller may run on a processor without them.
define i32 @one() "target-features"="+avx2" {
  ret i32 1
}

define i32 @f() {
  %r = call i32 @one()
  ret i32 %r
}
