// What generated coroutines await and hold. All that they do goes into one hash.
#include <coroutine>
extern "C" int printf(const char *, ...);
extern "C" void *malloc(unsigned long);
extern "C" void free(void *);

using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long;
using u128 = unsigned __int128;
using Lanes [[gnu::vector_size(16)]] = u32;
using Handle = std::coroutine_handle<>;

static u64 hash;
static int risks_left, objects, frames;
static Handle paused;

[[gnu::noinline]] static u64 note(u64 value) { return hash = (hash ^ value) * 0x100000001b3 + (hash >> 29); }

[[gnu::noinline]] static void risk() {
  if (--risks_left == 0) throw u32(hash);
}

[[gnu::noinline]] static void stir(u32 *words, int count) {
  for (int index = 0; index < count; index++) words[index] = note(words[index]);
}

[[gnu::noinline]] static void scribble(void *start, u64 bytes) {
  for (u64 index = 0; index < bytes / 8; index++) ((volatile u64 *)start)[index] = 0xdddddddddddddddd;
}

[[gnu::noinline]] static void scribble_on_stack() {
  u64 words[256];
  scribble(words, sizeof words);
}

// It can become values.
struct Counted {
  u32 value;
  Counted(u32 value) : value(value) { objects++; }
  Counted(Counted &&other) : Counted(other.value) {}
  ~Counted() { note(value), objects--; }
};

// It must stay where it is.
struct Pinned : Counted {
  Pinned *self;
  [[gnu::noinline]] Pinned(u32 value) : Counted(value), self(this) {}
  [[gnu::noinline]] ~Pinned() { note(self == this); }
};

struct Large {
  u32 words[7];
};

struct Awaiter {
  u32 value;
  bool await_ready() { return value % 4 == 0; }
  u32 await_resume() { return value + 1; }
};

struct Pause : Awaiter {
  void await_suspend(Handle self) { paused = self; }
};

struct Maybe : Awaiter {
  bool await_suspend(Handle self) { return value & 1 && (paused = self); }
};

struct Risky : Awaiter {
  void await_suspend(Handle self) { risk(), paused = self; }
};

struct Bounce : Awaiter {
  Handle await_suspend(Handle self) { return value & 1 ? self : (paused = self, std::noop_coroutine()); }
};

// Like another thread, it runs the coroutine on, maybe to its end, before it returns.
struct Overtake : Awaiter {
  void await_suspend(Handle self) noexcept { self.resume(); }
};

struct Promise {
  static void *operator new(u64 bytes) {
    void *frame = malloc(bytes);
    return scribble(frame, bytes), frames++, frame;
  }
  static void operator delete(void *frame, u64 bytes) { scribble(frame, bytes), frames--, free(frame); }
  Counted result = 0;
  void return_value(u32 value) { result.value = value; }
  void unhandled_exception() { result.value = 99; }
};

// Clang converts a return object of another type on the suspend path of the ramp.
template <class Result, class... Parts> auto return_object(Parts... parts) {
  if constexpr (converts) {
    auto make = [=] { return Result{parts...}; };
    struct Pending {
      decltype(make) finish;
      operator Result() { return finish(); }
    };
    return Pending{make};
  } else {
    return Result{parts...};
  }
}

template <bool rethrows> struct Owned {
  struct promise_type : Promise {
    Handle awaiter = std::noop_coroutine();
    struct Leave : std::suspend_always {
      Handle await_suspend(std::coroutine_handle<promise_type> self) noexcept { return self.promise().awaiter; }
    };
    auto get_return_object() { return return_object<Owned>(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    Leave final_suspend() noexcept { return {}; }
    void unhandled_exception() {
      if (rethrows) throw;
    }
  };
  std::coroutine_handle<promise_type> handle;
  ~Owned() { handle.destroy(); }
  bool await_ready() { return false; }
  Handle await_suspend(Handle awaiter) { return handle.promise().awaiter = awaiter, handle; }
  u32 await_resume() { return handle.promise().result.value; }
  void start() { handle.resume(); }
};

using Task = Owned<false>;
using Thrower = Owned<true>;

// It starts at once, and frees its own frame.
struct Detached {
  static inline Handle running;
  struct promise_type : Promise {
    auto get_return_object();
    ~promise_type() { running = {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
  };
  ~Detached() {
    if (running) running.destroy();
  }
  void start() {}
};

auto Detached::promise_type::get_return_object() {
  running = std::coroutine_handle<promise_type>::from_promise(*this);
  return return_object<Detached>();
}

// Destroys a coroutine after each number of steps in turn, with an exception at each of its first risks.
template <auto coroutine> void drive() {
  for (int failing = 0; failing < 5; failing++)
    for (int steps = 0, is_cut_short = true; is_cut_short && steps < 40; steps++) {
      risks_left = failing, paused = {};
      u64 before = hash;
      hash = failing;
      try {
        auto started = coroutine(failing * 7 + 1, u32(steps), Large{{1, 2, 3, 4, 5, 6, u32(failing)}});
        started.start();
        for (int step = 0; step < steps && paused; step++) {
          Handle next = paused;
          paused = {};
          scribble_on_stack();
          next.resume();
        }
      } catch (u32 thrown) {
        note(thrown);
      }
      is_cut_short = bool(paused);
      note(before);
    }
  printf("%lx %d %d\n", hash, objects, frames);
}
