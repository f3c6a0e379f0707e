; passes: instsimplify
; Byte types become integers. A wide one is frozen lane by lane, since some of its bytes may be poison.
define b8 @narrow(ptr %p) {
  %byte = load b8, ptr %p
  ret b8 %byte
}

define ptr @wide(ptr %p) {
  %word = load b64, ptr %p
  %address = bitcast b64 %word to ptr
  ret ptr %address
}

define float @flags(i32 %x) {
  %r = uitofp nsz nneg i32 %x to float
  ret float %r
}
