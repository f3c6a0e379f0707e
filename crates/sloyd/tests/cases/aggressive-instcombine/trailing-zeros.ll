; passes: aggressive-instcombine
; A de Bruijn sequence of eight bits. The second table has two entries exchanged, and stays.
@table = constant [8 x i8] c"\00\01\02\04\07\03\06\05"
@other = constant [8 x i8] c"\00\01\02\04\07\03\05\06"

define i8 @f(i8 %x) {
  %n = sub i8 0, %x
  %l = and i8 %n, %x
  %m = mul i8 %l, 23
  %h = lshr i8 %m, 5
  %i = zext i8 %h to i64
  %p = getelementptr inbounds i8, ptr @table, i64 %i
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @wrong(i8 %x) {
  %n = sub i8 0, %x
  %l = and i8 %n, %x
  %m = mul i8 %l, 23
  %h = lshr i8 %m, 5
  %i = zext i8 %h to i64
  %p = getelementptr inbounds i8, ptr @other, i64 %i
  %r = load i8, ptr %p
  ret i8 %r
}
