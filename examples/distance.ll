; What a front end emits for:
;
;   int scaled_distance(int a, int b) {
;     int d = a - b;
;     return (d + b - a) + (unsigned)d * 8 / 4;
;   }
define i32 @scaled_distance(i32 noundef %a, i32 noundef %b) {
entry:
  %a.addr = alloca i32
  %b.addr = alloca i32
  %d = alloca i32
  store i32 %a, ptr %a.addr
  store i32 %b, ptr %b.addr
  %0 = load i32, ptr %a.addr
  %1 = load i32, ptr %b.addr
  %sub = sub nsw i32 %0, %1
  store i32 %sub, ptr %d
  %2 = load i32, ptr %d
  %3 = load i32, ptr %b.addr
  %add = add nsw i32 %2, %3
  %4 = load i32, ptr %a.addr
  %zero = sub nsw i32 %add, %4
  %5 = load i32, ptr %d
  %mul = mul i32 %5, 8
  %div = udiv i32 %mul, 4
  %result = add i32 %zero, %div
  ret i32 %result
}
