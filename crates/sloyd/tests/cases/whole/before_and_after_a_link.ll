; passes(before): lto-pre-link<O2>
; passes(after): lto<O2>
; What another module may still tell is left open before a link.
define available_externally i32 @lent(i32 %x) noinline {
  ret i32 %x
}

define i32 @asks(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load i32, ptr %slot
  %known = call i1 @llvm.is.constant.i32(i32 %y)
  %z = call i32 @lent(i32 %y)
  %result = select i1 %known, i32 1, i32 %z
  ret i32 %result
}
