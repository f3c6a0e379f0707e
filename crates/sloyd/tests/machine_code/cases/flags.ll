declare { i64, i1 } @llvm.uadd.with.overflow.i64(i64, i64)
declare void @fail() noreturn cold

define i64 @checked(i64 %a, i64 %b) {
  %pair = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %a, i64 %b)
  %sum = extractvalue { i64, i1 } %pair, 0
  %carry = extractvalue { i64, i1 } %pair, 1
  br i1 %carry, label %bad, label %good
bad:
  call void @fail()
  unreachable
good:
  ret i64 %sum
}

; The zero is made between the test and its user, so not by `xor`.
define i32 @zero_keeps_the_flags(i32 %a, i32 %b) {
  %less = icmp slt i32 %a, %b
  %result = select i1 %less, i32 %a, i32 0
  ret i32 %result
}

define i32 @difference_is_the_comparison(i32 %a, i32 %b, i32 %c) {
  %difference = sub i32 %a, %b
  %less = icmp slt i32 %a, %b
  %chosen = select i1 %less, i32 %c, i32 %difference
  ret i32 %chosen
}

define void @last_reference(ptr %count) {
  %old = atomicrmw sub ptr %count, i64 1 release
  %last = icmp eq i64 %old, 1
  br i1 %last, label %free, label %done
free:
  store i8 0, ptr %count
  br label %done
done:
  ret void
}

define void @count_in_memory(ptr %count) {
  %old = load i32, ptr %count
  %new = add nsw i32 %old, -1
  store i32 %new, ptr %count
  %last = icmp slt i32 %old, 2
  br i1 %last, label %free, label %done
free:
  store i8 7, ptr %count
  br label %done
done:
  ret void
}
