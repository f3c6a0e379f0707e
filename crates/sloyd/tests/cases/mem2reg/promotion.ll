; passes: mem2reg
declare void @escape(ptr)

define i32 @loop(i32 %n) {
entry:
  %sum = alloca i32
  %scratch = alloca i32
  call void @llvm.lifetime.start.p0(ptr %sum)
  store i32 0, ptr %sum
  br label %head
head:
  %old = load i32, ptr %sum
  store i32 %old, ptr %scratch
  %copy = load i32, ptr %scratch
  %new = add i32 %copy, 3
  store i32 %new, ptr %sum
  %again = icmp ult i32 %new, %n
  br i1 %again, label %head, label %exit
dead:
  %never = load i32, ptr %sum
  br label %head
exit:
  %result = load i32, ptr %sum
  call void @llvm.lifetime.end.p0(ptr %sum)
  ret i32 %result
}

; %x may be poison, so it cannot stand for the undefined value on the other way.
define i8 @set_on_one_way(i1 %c, i8 %x) {
entry:
  %slot = alloca i8
  br i1 %c, label %set, label %join
set:
  store i8 %x, ptr %slot
  br label %join
join:
  %value = load i8, ptr %slot
  ret i8 %value
}

define i8 @address_kept_in_a_slot(i8 %x) {
  %inner = alloca i8
  %outer = alloca ptr
  store ptr %inner, ptr %outer
  %address = load ptr, ptr %outer
  store i8 %x, ptr %address
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %inner) ]
  %value = load i8, ptr %inner
  ret i8 %value
}

define i8 @not_promotable() {
  %escapes = alloca i8
  %volatile = alloca i8
  %punned = alloca i16
  call void @escape(ptr %escapes)
  store volatile i8 1, ptr %volatile
  store i16 2, ptr %punned
  %low = load i8, ptr %punned
  ret i8 %low
}

define void @exempt() noinline optnone {
  %slot = alloca i8
  ret void
}
