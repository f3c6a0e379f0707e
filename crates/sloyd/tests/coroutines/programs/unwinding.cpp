// Exceptions from each step of a coroutine's life. Every object that was made is destroyed once, and no other.
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <cstring>

int failing_step;

void step(int number) {
  if (number == failing_step) throw number;
}

struct Noisy {
  int number;
  Noisy(int number) : number(number) {}
  Noisy(Noisy &&other) : number(other.number) { other.number = 0; }
  ~Noisy() {
    if (number) printf(" ~%d", number);
  }
};

struct Job {
  struct promise_type {
    Noisy mark = 100;
    static void *operator new(size_t size) { return step(1), malloc(size); }
    static void operator delete(void *frame, size_t size) {
      printf(" delete");
      memset(frame, 0xdd, size);
      asm volatile("" : : "r"(frame) : "memory");
      free(frame);
    }
    promise_type() { step(2); }
    Job get_return_object() { return step(3), Job{std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return step(4), std::suspend_always{}; }
    struct Last : std::suspend_always {
      Noisy mark = 200;
    };
    Last final_suspend() noexcept { return {}; }
    void return_void() { step(9); }
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
};

struct Wait {
  bool await_ready() { return step(5), false; }
  void await_suspend(std::coroutine_handle<>) { step(6); }
  void await_resume() { step(7); }
};

// What the copy of the parameter holds when it is destroyed depends on how far the body has come.
Job work(Noisy parameter) {
  Noisy local = 300;
  parameter.number = 11;
  co_await Wait{};
  parameter.number = 12;
  step(8);
  parameter.number = 13;
}

int main() {
  for (failing_step = 1; failing_step <= 10; failing_step++) {
    printf("%d:", failing_step);
    Job job{};
    try {
      job = work(10);
      while (!job.handle.done()) job.handle.resume();
    } catch (int number) {
      printf(" caught %d", number);
    }
    if (job.handle) {
      printf(" done %d", job.handle.done());
      job.handle.destroy();
    }
    puts("");
  }
}
