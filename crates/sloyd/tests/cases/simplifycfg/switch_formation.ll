; passes: simplifycfg
declare void @f(i32)

define void @else_if(i8 %x) {
entry:
  %s = icmp eq i8 %x, 1
  br i1 %s, label %a, label %next
a:
  call void @f(i32 0)
  br label %end
next:
  %t = icmp eq i8 %x, 4
  br i1 %t, label %b, label %end
b:
  call void @f(i32 1)
  br label %end
end:
  ret void
}

define void @chain(i8 %x, i8 %y) {
entry:
  %s = icmp eq i8 %x, 1
  %t = icmp eq i8 %x, 4
  %either = or i1 %s, %t
  br i1 %either, label %a, label %end
a:
  call void @f(i32 0)
  br label %end
end:
  ret void
}

define void @not_of_two_values(i8 %x, i8 %y) {
entry:
  %s = icmp eq i8 %x, 1
  %t = icmp eq i8 %y, 4
  %either = or i1 %s, %t
  br i1 %either, label %a, label %end
a:
  call void @f(i32 0)
  br label %end
end:
  ret void
}
