// Millions of symmetric transfers in a row, which overflow the stack unless each is a jump.
#include "tasks.h"
#include <stdexcept>

Task<long> identity(long value) { co_return value; }

Task<long> sum_to(long last) {
  long sum = 0;
  for (long number = 1; number <= last; number++) sum += co_await identity(number);
  co_return sum;
}

Task<long> depth(long left) {
  if (left == 0) co_return 0;
  co_return 1 + co_await depth(left - 1);
}

Task<long> fail_at(long level) {
  if (level == 0) throw std::runtime_error("from the bottom");
  co_return co_await fail_at(level - 1);
}

Task<long> recover() {
  try {
    co_return co_await fail_at(50);
  } catch (const std::exception &error) {
    puts(error.what());
  }
  co_return co_await identity(7);
}

struct Nobody : std::suspend_always {
  std::coroutine_handle<> await_suspend(std::coroutine_handle<>) {
    return std::coroutine_handle<>::from_address(__builtin_coro_noop());
  }
};

Task<long> pause() {
  co_await Nobody{};
  co_return 3;
}

int main() {
  printf("%ld\n", sum_to(2000000).run());
  printf("%ld\n", depth(300000).run());
  printf("%ld\n", recover().run());

  auto paused = pause();
  void *frame = paused.handle.address();
  for (; !__builtin_coro_done(frame); puts("resumed")) __builtin_coro_resume(frame);
  void *promise = __builtin_coro_promise(frame, alignof(Returning<long>), false);
  printf("%ld %d\n", static_cast<Returning<long> *>(promise)->result,
         __builtin_coro_promise(promise, alignof(Returning<long>), true) == frame);
  void *noop = __builtin_coro_noop();
  __builtin_coro_resume(noop);
  __builtin_coro_destroy(noop);
  printf("%d\n", __builtin_coro_done(noop));
}
