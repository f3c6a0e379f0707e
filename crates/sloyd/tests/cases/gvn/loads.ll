; passes: gvn
define i32 @one_way(ptr %p, i1 %c) {
entry:
  br i1 %c, label %write, label %skip
write:
  store i32 7, ptr %p
  br label %end
skip:
  br label %end
end:
  %v = load i32, ptr %p
  ret i32 %v
}

define i8 @part(ptr %p, i32 %whole, ptr %other) {
  store i32 %whole, ptr %p
  %third = getelementptr i8, ptr %p, i64 2
  %before = load i8, ptr %third
  store i8 0, ptr %other
  %after = load i8, ptr %third
  %r = xor i8 %before, %after
  ret i8 %r
}

define i8 @ranges(ptr %p) {
  %a = load i8, ptr %p, !range !{i8 1, i8 4}
  %b = load i8, ptr %p, !range !{i8 3, i8 9}
  %r = mul i8 %a, %b
  ret i8 %r
}
