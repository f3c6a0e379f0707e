; llc: -O2 -relocation-model=pic
declare i32 @bcmp(ptr, ptr, i64)
declare void @report(i32, i32)

define void @stores(ptr %bytes) {
  store i8 1, ptr %bytes
  %second = getelementptr i8, ptr %bytes, i64 1
  store i8 2, ptr %second
  %third = getelementptr i8, ptr %bytes, i64 2
  store i16 1027, ptr %third
  ret void
}

define i1 @short_comparison(ptr %left, ptr %right) {
  %order = call i32 @bcmp(ptr %left, ptr %right, i64 6)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

define void @tails(i1 %which, ptr %place) {
  br i1 %which, label %one, label %other
one:
  call void @report(i32 1, i32 7)
  br label %done
other:
  call void @report(i32 2, i32 7)
  br label %done
done:
  call void @report(i32 0, i32 0)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"RtLibUseGOT", i32 1}
