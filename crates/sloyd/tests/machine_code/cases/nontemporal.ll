define void @plain(i32 %value, ptr %place) {
  store i32 %value, ptr %place, !nontemporal !{i32 1}
  ret void
}

; `movnti` could be seen before the stores that this one releases.
define void @released(i32 %value, ptr %place) {
  store atomic i32 %value, ptr %place release, align 4, !nontemporal !{i32 1}
  ret void
}
