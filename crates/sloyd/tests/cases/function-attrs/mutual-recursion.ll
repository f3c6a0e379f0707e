; passes: function-attrs
; Both only read. Neither is sure to return.
define i1 @even(ptr %node) {
  %end = icmp eq ptr %node, null
  br i1 %end, label %yes, label %step

yes:
  ret i1 true

step:
  %next = load ptr, ptr %node
  %r = call i1 @odd(ptr %next)
  ret i1 %r
}

define i1 @odd(ptr %node) {
  %next = load ptr, ptr %node
  %r = call i1 @even(ptr %next)
  ret i1 %r
}
