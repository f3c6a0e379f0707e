// Frames that are over-aligned, fail to be allocated, or are gone before the coroutine has finished suspending.
#include "tasks.h"
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

struct alignas(128) Line {
  int words[4];
};

int misalignment(const void *address) {
  volatile uintptr_t number = (uintptr_t)address;
  return number % 128;
}

Generator<Line> lines(int count) {
  Line local{};
  for (int number = 0; number < count; number++) {
    local.words[0] += number;
    local.words[1] = misalignment(&local);
    co_yield local;
  }
}

bool has_memory = true;

struct Eager {
  struct promise_type {
    int *place;
    // It becomes the result only as the ramp returns.
    struct Pending {
      int value;
      explicit Pending(promise_type &promise) : value(0) { promise.place = &value; }
      Pending(Pending &&) = delete;
      operator Eager() { return {value}; }
    };
    static void *operator new(size_t size) noexcept { return has_memory ? malloc(size) : nullptr; }
    static void operator delete(void *frame, size_t size) {
      memset(frame, 0xdd, size);
      asm volatile("" : : "r"(frame) : "memory");
      free(frame);
    }
    static Eager get_return_object_on_allocation_failure() { return {-1}; }
    Pending get_return_object() { return Pending(*this); }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(int value) { *place = value; }
    void unhandled_exception() {}
  };
  int value;
};

struct Abandon : std::suspend_always {
  void await_suspend(std::coroutine_handle<Eager::promise_type> self) {
    *self.promise().place = 5;
    self.destroy();
  }
};

struct OtherThread : std::suspend_always {
  void await_suspend(std::coroutine_handle<> self) { std::thread(self).join(); }
};

thread_local int visits;

Eager abandoned() {
  co_await Abandon{};
  co_return 6;
}

Eager travelling(int rounds) {
  int total = 0;
  visits = 50;
  for (int round = 0; round < rounds; round++) {
    auto before = pthread_self();
    total += ++visits;
    co_await OtherThread{};
    total += 1000 * (before != pthread_self());
  }
  co_return total;
}

int main(int count, char **) {
  for (int held = 0; held < 4; held++) {
    void *volatile spacer = malloc(16 * held + 8);
    auto *wide = new Generator<Line>(lines(3));
    while (wide->next()) printf("%d %d %d, ", wide->value().words[0], wide->value().words[1], misalignment(&wide->value()));
    puts("");
    delete wide;
    free(spacer);
  }
  printf("%d\n", abandoned().value);
  printf("%d\n", travelling(count + 2).value);
  has_memory = count > 5;
  printf("%d\n", [](int value) -> Eager {
    co_await OtherThread{};
    co_return value;
  }(4).value);
}
