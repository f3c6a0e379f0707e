; passes: cgscc(inline)
; flags: -inline-threshold=-100
; A caller that is `flatten` takes its callees at any cost, but not one that treats subnormal numbers otherwise.
define i32 @square(i32 %x) {
  %r = mul i32 %x, %x
  ret i32 %r
}

define i32 @flushes(i32 %x) denormal_fpenv(preservesign) {
  ret i32 %x
}

define i32 @flat(i32 %x) flatten {
  %a = call i32 @square(i32 %x)
  %b = call i32 @flushes(i32 %a)
  ret i32 %b
}

define i32 @plain(i32 %x) {
  %a = call i32 @square(i32 %x)
  ret i32 %a
}
