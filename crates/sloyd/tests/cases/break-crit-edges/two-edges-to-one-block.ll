; passes: break-crit-edges
; Each of the two edges gets a block, and the edge of the indirectbr gets none.
define i32 @f(i32 %x, ptr %to) {
entry:
  switch i32 %x, label %other [
    i32 1, label %join
    i32 2, label %join
  ]
other:
  indirectbr ptr %to, [label %join, label %other]
join:
  %r = phi i32 [ 5, %entry ], [ 5, %entry ], [ 6, %other ]
  ret i32 %r
}
