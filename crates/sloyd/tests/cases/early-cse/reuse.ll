; passes: early-cse<memssa>
declare void @effect()

define i32 @commuted_with_the_flags_of_both(i32 %a, i32 %b) {
  %first = add nsw nuw i32 %a, %b
  %second = add nsw i32 %b, %a
  %product = mul i32 %first, %second
  ret i32 %product
}

define i32 @stored_value_past_another_object(ptr noalias %p, ptr noalias %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %loaded = load i32, ptr %p
  ret i32 %loaded
}

define i32 @not_past_a_call(ptr %p) {
  %first = load i32, ptr %p
  call void @effect()
  %second = load i32, ptr %p
  %difference = sub i32 %first, %second
  ret i32 %difference
}

define void @overwritten_store(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

define i1 @known_from_the_branch(i32 %x) {
entry:
  %test = icmp ult i32 %x, 9
  br i1 %test, label %yes, label %no
yes:
  %again = icmp ugt i32 9, %x
  ret i1 %again
no:
  ret i1 %test
}
