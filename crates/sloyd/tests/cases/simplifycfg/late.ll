; passes: simplifycfg<switch-to-lookup;sink-common-insts>
define i8 @table(i32 %day) {
entry:
  switch i32 %day, label %end [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d ]
a:
  br label %end
b:
  br label %end
c:
  br label %end
d:
  br label %end
end:
  %length = phi i8 [ 0, %entry ], [ 31, %a ], [ 28, %b ], [ 31, %c ], [ 30, %d ]
  ret i8 %length
}

; The second test may be poison where the first is false, so they are joined by a select.
define i1 @both(i8 %x, i8 %y) {
entry:
  %first = icmp ult i8 %x, 9
  br i1 %first, label %more, label %end
more:
  %second = icmp eq i8 %y, 3
  br label %end
end:
  %r = phi i1 [ false, %entry ], [ %second, %more ]
  ret i1 %r
}

; No phi may choose the place of an error.
define swiftcc void @errors(i1 %c, ptr %plain, ptr swifterror %error) {
  br i1 %c, label %one, label %other
one:
  store ptr null, ptr %error
  br label %end
other:
  store ptr null, ptr %plain
  br label %end
end:
  ret void
}
