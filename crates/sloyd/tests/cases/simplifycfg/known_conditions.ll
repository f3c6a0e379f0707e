; passes: simplifycfg
declare void @f(i32)

define void @implied(i32 %x) {
entry:
  %a = icmp ult i32 %x, 5
  br i1 %a, label %then, label %end
then:
  call void @f(i32 0)
  %b = icmp ult i32 %x, 9
  br i1 %b, label %inner, label %end
inner:
  call void @f(i32 1)
  br label %end
end:
  ret void
}

define void @not_implied(i32 %x) {
entry:
  %a = icmp ult i32 %x, 5
  br i1 %a, label %then, label %end
then:
  call void @f(i32 0)
  %b = icmp ult i32 %x, 3
  br i1 %b, label %inner, label %end
inner:
  call void @f(i32 1)
  br label %end
end:
  ret void
}

define void @constant_phi(i1 %c, i1 %d) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  br label %join
else:
  call void @f(i32 1)
  br label %join
join:
  %p = phi i1 [ true, %then ], [ %d, %else ]
  br i1 %p, label %yes, label %end
yes:
  call void @f(i32 2)
  br label %end
end:
  ret void
}
