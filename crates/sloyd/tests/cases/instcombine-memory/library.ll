; passes: instcombine
target datalayout = "e-i64:64-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

@word = private constant [7 x i8] c"planes\00"
@vowels = private constant [4 x i8] c"\01\05\09\00"
@line = private constant [7 x i8] c"ready\0A\00"
@as_string = private constant [3 x i8] c"%s\00"
@numeral = private constant [7 x i8] c" -0x2a\00"
@too_large = private constant [21 x i8] c"99999999999999999999\00"
@unterminated = private constant [3 x i8] c"abc"

declare i64 @strlen(ptr)
declare ptr @strchr(ptr, i32)
declare ptr @memchr(ptr, i32, i64)
declare i32 @memcmp(ptr, ptr, i64)
declare ptr @strncpy(ptr, ptr, i64)
declare ptr @strncat(ptr, ptr, i64)
declare i32 @printf(ptr, ...)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i32 @fputs(ptr, ptr)
declare i64 @strtol(ptr, ptr, i32)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)

define i64 @length_of_a_suffix(i64 %skip) {
  %rest = getelementptr inbounds i8, ptr @word, i64 %skip
  %length = call i64 @strlen(ptr %rest)
  ret i64 %length
}

define i64 @not_a_builtin() {
  %length = call i64 @strlen(ptr @word) nobuiltin
  ret i64 %length
}

define i1 @membership_is_a_bit_test(i32 %c) {
  %found = call ptr @strchr(ptr @vowels, i32 %c)
  %is = icmp ne ptr %found, null
  ret i1 %is
}

define ptr @found_only_if_reached(i64 %size) {
  %found = call ptr @memchr(ptr @word, i32 110, i64 %size)
  ret ptr %found
}

define i1 @equality_needs_no_order(ptr %a, ptr %b, i64 %size) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %size)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

; The library's own bcmp must not come to call itself.
define i32 @bcmp(ptr %a, ptr %b, i64 %size) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %size)
  %differ = icmp ne i32 %order, 0
  %result = zext i1 %differ to i32
  ret i32 %result
}

define void @padded_with_zeros(ptr %to) {
  call ptr @strncpy(ptr %to, ptr @word, i64 12)
  ret void
}

define void @no_terminator_to_copy(ptr %to) {
  call ptr @strncat(ptr %to, ptr @unterminated, i64 3)
  ret void
}

define i32 @only_an_ignored_printf_becomes_puts() {
  call i32 (ptr, ...) @printf(ptr @line)
  %count = call i32 (ptr, ...) @printf(ptr @line)
  ret i32 %count
}

define i32 @truncated_print(ptr %to) {
  %count = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %to, i64 4, ptr @as_string, ptr @word)
  ret i32 %count
}

define i64 @numerals(ptr %out) {
  %small = call i64 @strtol(ptr @numeral, ptr null, i32 0)
  store i64 %small, ptr %out
  %sets_errno = call i64 @strtol(ptr @too_large, ptr null, i32 10)
  ret i64 %sets_errno
}

define void @only_a_check_that_passes_goes(ptr %to, ptr %from) {
  call ptr @__memcpy_chk(ptr %to, ptr %from, i64 24, i64 24)
  call ptr @__memcpy_chk(ptr %to, ptr %from, i64 25, i64 24)
  ret void
}

; fwrite takes more arguments, so cold code keeps fputs. The loop makes a rare branch warm.
define void @cold_code_stays_small(ptr %file, i1 %rare, i1 %seldom, i1 %again) !prof !5 {
entry:
  br i1 %rare, label %cold, label %loop, !prof !6
cold:
  call i32 @fputs(ptr @word, ptr %file)
  ret void
loop:
  br i1 %seldom, label %warm, label %latch, !prof !6
warm:
  call i32 @fputs(ptr @word, ptr %file)
  br label %latch
latch:
  br i1 %again, label %done, label %loop, !prof !6
done:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ProfileSummary", !1}
!1 = !{!2}
!2 = !{!"DetailedSummary", !3}
!3 = !{!4}
!4 = !{i32 999999, i64 5, i32 40}
!5 = !{!"function_entry_count", i64 1000}
!6 = !{!"branch_weights", i32 1, i32 999}
