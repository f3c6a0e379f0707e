; passes: instcombine,sroa,dce,instcombine<changes-only>

; The first run finds nothing for %r. Then an operand of its operand changes.
define i32 @operand_of_an_operand(i32 %x, i1 %c) {
entry:
  %slot = alloca i32
  store i32 5, ptr %slot
  br i1 %c, label %then, label %end

then:
  br label %end

end:
  %five = load i32, ptr %slot
  %sum = add i32 %x, %five
  store volatile i32 %sum, ptr @sink
  %r = add i32 %sum, 2
  ret i32 %r
}

; Nothing changes but that %negated loses its other use.
define i32 @operand_left_with_one_use(i32 %x, i32 %y, i1 %c) {
entry:
  %slot = alloca [2 x i32]
  %negated = sub i32 0, %x
  store i32 %negated, ptr %slot
  %r = mul i32 %negated, %y
  br i1 %c, label %then, label %end

then:
  %second = getelementptr i8, ptr %slot, i64 4
  %old = load i32, ptr %second
  store volatile i32 %old, ptr @sink
  store volatile i32 %r, ptr @sink
  br label %end

end:
  ret i32 %r
}

@sink = global i32 0
