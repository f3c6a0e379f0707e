; passes: instcombine
; Integer folds of no fixed shape, and cases in which they must hold back.
target datalayout = "n8:16:32:64"

declare void @use(i32)
declare i1 @again()

define i32 @quotient_by_chosen_power(i32 %x, i32 %n, i1 %c) {
  %power = shl i32 4, %n
  %divisor = select i1 %c, i32 %power, i32 64
  %r = udiv i32 %x, %divisor
  ret i32 %r
}

; The shift may lose its bit, and a product with zero is no shift.
define i32 @product_with_power_or_zero(i32 %x, i32 %n, i1 %c) {
  %power = shl i32 4, %n
  %factor = select i1 %c, i32 %power, i32 64
  %r = mul i32 %x, %factor
  ret i32 %r
}

define i1 @table_of_two_choices(i1 %a, i1 %b) {
  %price = select i1 %a, i32 30, i32 10
  %rebate = select i1 %b, i32 25, i32 1
  %total = sub i32 %price, %rebate
  %r = icmp sgt i32 %total, 20
  ret i1 %r
}

define i32 @operand_known_inside(i32 %x, i32 %y, i32 %z) {
  %inner = or i32 %y, %x
  %outer = xor i32 %inner, %z
  %r = or i32 %outer, %x
  ret i32 %r
}

define i64 @bit_moves_to_wider(i16 %x, i64 %y) {
  %bit = and i16 %x, 64
  %is_clear = icmp eq i16 %bit, 0
  %marked = xor i64 %y, 2
  %r = select i1 %is_clear, i64 %y, i64 %marked
  ret i64 %r
}

define i1 @fields_through_trunc(i32 %x) {
  %low = trunc i32 %x to i8
  %a = icmp eq i8 %low, 7
  %high = and i32 %x, 61440
  %b = icmp eq i32 %high, 8192
  %r = and i1 %a, %b
  ret i1 %r
}

; `%other` must stay behind the first test.
define i1 @ranges_merge_past_shielded(i32 %x, i1 %other) {
  %above = icmp sgt i32 %x, 3
  %below = icmp slt i32 %x, 12
  %both = select i1 %other, i1 %below, i1 false
  %r = select i1 %above, i1 %both, i1 false
  ret i1 %r
}

define i1 @within_computed_mask(i32 %x, i32 %n, i1 %c) {
  %wide = lshr i32 4095, %n
  %mask = select i1 %c, i32 %wide, i32 3
  %kept = and i32 %x, %mask
  %r = icmp eq i32 %kept, %x
  ret i1 %r
}

define i32 @shared_count_allows_zero(i32 %x) {
  %count = call i32 @llvm.cttz.i32(i32 %x, i1 true)
  call void @use(i32 %count)
  %is_zero = icmp eq i32 %x, 0
  %r = select i1 %is_zero, i32 32, i32 %count
  ret i32 %r
}

; The call is poison where the select does not pick it, so it cannot stand for the select.
define i32 @promise_stays_shielded(i32 %x, i32 %y) {
  %larger = call range(i32 0, 10) i32 @llvm.umax.i32(i32 %x, i32 %y)
  call void @use(i32 %larger)
  %c = icmp ugt i32 %x, %y
  %r = select i1 %c, i32 %x, i32 %larger
  ret i32 %r
}

define i1 @wide_product_overflows(i16 %x, i16 %y, ptr %out) {
  %a = zext i16 %x to i64
  %b = zext i16 %y to i64
  %product = mul i64 %a, %b
  %low = trunc i64 %product to i16
  store i16 %low, ptr %out
  %r = icmp ugt i64 %product, 65535
  ret i1 %r
}

define i1 @wide_sum_overflows(i16 %x, i16 %y, ptr %out) {
  %a = sext i16 %x to i64
  %b = sext i16 %y to i64
  %sum = add i64 %a, %b
  %low = trunc i64 %sum to i16
  store i16 %low, ptr %out
  %biased = add i64 %sum, 32768
  %r = icmp ugt i64 %biased, 65535
  ret i1 %r
}

define i1 @shared_product_is_undone(i32 %x, i32 %y) {
  %product = mul i32 %x, %y
  call void @use(i32 %product)
  %back = udiv i32 %product, %y
  %r = icmp ne i32 %back, %x
  ret i1 %r
}

define { i32, i1 } @checked_constants_join(i32 %x) {
  %step = add nsw i32 %x, 9
  %r = call { i32, i1 } @llvm.ssub.with.overflow.i32(i32 %step, i32 20)
  ret { i32, i1 } %r
}

define i32 @counters_join() {
entry:
  br label %loop
loop:
  %a = phi i32 [ 3, %entry ], [ %a.next, %loop ]
  %b = phi i32 [ 4, %entry ], [ %b.next, %loop ]
  %a.next = add i32 %a, 10
  %b.next = add i32 %b, 7
  %c = call i1 @again()
  br i1 %c, label %loop, label %exit
exit:
  %r = add i32 %a.next, %b.next
  ret i32 %r
}

define void @counter_with_base(i32 %base) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %at = phi i32 [ %base, %entry ], [ %at.next, %loop ]
  call void @use(i32 %at)
  %i.next = add i32 %i, 3
  %at.next = add i32 %i.next, %base
  %c = call i1 @again()
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define void @frozen_counter(i32 %start) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %frozen = freeze i32 %i
  call void @use(i32 %frozen)
  %next = sub nuw i32 %frozen, 2
  %c = call i1 @again()
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define i32 @wide_phi_is_sliced(i1 %c, i96 %x, i96 %y) {
entry:
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %wide = phi i96 [ %x, %entry ], [ %y, %other ]
  %low = trunc i96 %wide to i32
  %shifted = lshr i96 %wide, 64
  %high = trunc i96 %shifted to i32
  %r = xor i32 %low, %high
  ret i32 %r
}

define i32 @switch_on_clamped(i32 noundef %x) {
entry:
  %small = icmp ult i32 %x, 6
  %key = select i1 %small, i32 %x, i32 77
  switch i32 %key, label %rest [ i32 1, label %one
                                 i32 5, label %one ]
one:
  ret i32 1
rest:
  ret i32 0
}

define i32 @equal_behind_branch(i32 %x, i32 %y) {
entry:
  %c = icmp ne i32 %x, %y
  br i1 %c, label %apart, label %same
same:
  %r = urem i32 %x, %y
  ret i32 %r
apart:
  ret i32 9
}

define i32 @mask_of_choice(i1 %c, i32 %x, i32 %mask) {
entry:
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %chosen = phi i32 [ 0, %entry ], [ %x, %other ]
  %r = and i32 %chosen, %mask
  ret i32 %r
}

define i1 @test_of_widened_choice(i1 %c, i1 %flag, i32 %x) {
entry:
  br i1 %c, label %left, label %right
left:
  %wide = zext i1 %flag to i32
  br label %join
right:
  br label %join
join:
  %chosen = phi i32 [ %wide, %left ], [ %x, %right ]
  %r = icmp ne i32 %chosen, 0
  ret i1 %r
}

define i1 @test_of_shared_constants(i32 %x, ptr %out) {
entry:
  switch i32 %x, label %join [ i32 1, label %one
                               i32 2, label %two ]
one:
  br label %join
two:
  br label %join
join:
  %code = phi i32 [ 3, %entry ], [ 20, %one ], [ 6, %two ]
  store i32 %code, ptr %out
  %r = icmp ult i32 %code, 10
  ret i1 %r
}

; The counter's next value differs on each trip, so the test must stay in the loop.
define i32 @test_of_two_counters(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ %n, %entry ], [ %i, %loop ]
  %next = add i32 %i, 3
  %done = icmp eq i32 %before, %next
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %i
}

define i32 @difference_behind_branch(i32 %from, i32 %to) {
entry:
  %c = icmp slt i32 %from, %to
  br i1 %c, label %ordered, label %reversed
ordered:
  %length = sub nsw i32 %to, %from
  %half = sdiv i32 %length, 2
  ret i32 %half
reversed:
  %negative = sub nsw i32 %to, %from
  %rounded = sdiv i32 %negative, 2
  ret i32 %rounded
}
