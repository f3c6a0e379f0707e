; What `freeze` makes of poison is a value of its type.
; prints: 1
@format = constant [3 x i8] c"%d\00"
declare i32 @printf(ptr, ...)

define i32 @is_mask(i32 %six) {
  %poison = trunc nuw i32 %six to i1
  %mask = insertelement <4 x i1> zeroinitializer, i1 %poison, i64 1
  %frozen = freeze <4 x i1> %mask
  %lanes = sext <4 x i1> %frozen to <4 x i32>
  %lane = extractelement <4 x i32> %lanes, i64 1
  %raised = add i32 %lane, 1
  %holds = icmp ule i32 %raised, 1
  %number = zext i1 %holds to i32
  ret i32 %number
}

define i32 @main() {
  %holds = call i32 @is_mask(i32 6)
  call i32 (ptr, ...) @printf(ptr @format, i32 %holds)
  ret i32 0
}
