// A coroutine that is made of the builtins alone.
#include <cstdio>
#include <cstdlib>

void *squares(int first) {
  int promise;
  __builtin_coro_id(16, &promise, nullptr, nullptr);
  void *handle = __builtin_coro_begin(__builtin_coro_alloc() ? malloc(__builtin_coro_size()) : nullptr);
  for (int number = first; number < first + 4; number++) {
    promise = number * number;
    switch (__builtin_coro_suspend(false)) {
    case 0: continue;
    case 1: goto destroyed;
    default: goto suspended;
    }
  }
  if (__builtin_coro_suspend(true) != 1) goto suspended;
destroyed:
  printf("destroyed %d\n", first);
  free(__builtin_coro_free(__builtin_coro_frame()));
suspended:
  __builtin_coro_end(handle, false);
  return handle;
}

int main() {
  void *handle = squares(3);
  for (; !__builtin_coro_done(handle); __builtin_coro_resume(handle))
    printf("%d\n", *(int *)__builtin_coro_promise(handle, alignof(int), false));
  __builtin_coro_destroy(handle);
  __builtin_coro_destroy(squares(8));
}
