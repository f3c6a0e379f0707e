; No displacement reaches the second.
define ptr @second(ptr byval([3000000000 x i8]) %first, ptr byval(i64) %second) {
  ret ptr %second
}
