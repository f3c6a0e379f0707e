declare void @act(i32)

define void @table(i32 %key) {
  switch i32 %key, label %none [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 5, label %d ]
a:
  tail call void @act(i32 10)
  ret void
b:
  tail call void @act(i32 20)
  ret void
c:
  tail call void @act(i32 30)
  ret void
d:
  tail call void @act(i32 50)
  ret void
none:
  ret void
}

define i1 @bits(i8 %letter) {
  switch i8 %letter, label %no [ i8 97, label %yes  i8 101, label %yes  i8 105, label %yes  i8 111, label %yes ]
yes:
  ret i1 true
no:
  ret i1 false
}

; No `indirectbr` is left once the switch is lowered.
define void @only_dead_computed_jumps(i32 %key, ptr %first, ptr %second, i1 %which) {
  %bit = and i32 %key, 1
  switch i32 %bit, label %never [ i32 0, label %done  i32 1, label %done ]
never:
  br i1 %which, label %one, label %other
one:
  indirectbr ptr %first, [label %done]
other:
  indirectbr ptr %second, [label %done]
done:
  ret void
}

define void @dominant_case_first(i32 %key) {
  switch i32 %key, label %done [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 9, label %d ],
    !prof !{!"branch_weights", i32 1, i32 1, i32 1, i32 2000, i32 1}
a:
  tail call void @act(i32 1)
  br label %done
b:
  tail call void @act(i32 2)
  br label %done
c:
  tail call void @act(i32 3)
  br label %done
d:
  tail call void @act(i32 4)
  br label %done
done:
  ret void
}
