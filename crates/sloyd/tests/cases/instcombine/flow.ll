; passes: instcombine
; Phis, branches, dominating conditions and dead code.
declare void @effect()

define i32 @through_phi(i1 %c, i32 %x) {
entry:
  br i1 %c, label %left, label %join
left:
  call void @effect()
  br label %join
join:
  %p = phi i32 [ 10, %entry ], [ %x, %left ]
  %r = mul i32 %p, 7
  ret i32 %r
}

define i32 @dominated(i32 %x) {
entry:
  %small = icmp ult i32 %x, 16
  br i1 %small, label %inside, label %outside
inside:
  %same = and i32 %x, 15
  ret i32 %same
outside:
  %masked = and i32 %x, 15
  ret i32 %masked
}

; The assumption must not be used to prove itself, nor above a call that may not return.
define i1 @assumed_later(i32 %x) {
  %early = icmp ult i32 %x, 100
  call void @effect()
  %test = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %test)
  ret i1 %early
}

define i32 @dead_edge(i32 %x) {
entry:
  br i1 false, label %never, label %join
never:
  call void @effect()
  br label %join
join:
  %r = phi i32 [ %x, %entry ], [ 0, %never ]
  ret i32 %r
}

define i32 @sunk_and_inverted(i32 %x, i32 %y) {
entry:
  %product = mul i32 %x, %y
  %nonzero = icmp ne i32 %y, 0
  br i1 %nonzero, label %used, label %unused
used:
  ret i32 %product
unused:
  ret i32 1
}

define i32 @switched(i8 %x) {
entry:
  %wide = zext i8 %x to i32
  %moved = add i32 %wide, 20
  switch i32 %moved, label %other [ i32 21, label %one ]
one:
  ret i32 1
other:
  ret i32 0
}
