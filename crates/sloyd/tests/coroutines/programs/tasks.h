// A generator, and a lazy task that goes on with its awaiter by symmetric transfer.
#pragma once
#include <coroutine>
#include <cstdio>
#include <exception>
#include <utility>

template <class Promise> struct Owner {
  using promise_type = Promise;
  std::coroutine_handle<Promise> handle;
  explicit Owner(Promise &promise) : handle(std::coroutine_handle<Promise>::from_promise(promise)) {}
  Owner(Owner &&other) : handle(std::exchange(other.handle, {})) {}
  ~Owner() {
    if (handle) handle.destroy();
  }
};

template <class T> struct Generator;

template <class T> struct Yielding {
  T current{};
  Generator<T> get_return_object() { return Generator<T>(*this); }
  std::suspend_always initial_suspend() { return {}; }
  std::suspend_always final_suspend() noexcept { return {}; }
  std::suspend_always yield_value(T value) {
    current = std::move(value);
    return {};
  }
  void return_void() {}
  void unhandled_exception() { throw; }
};

template <class T> struct Generator : Owner<Yielding<T>> {
  using Owner<Yielding<T>>::Owner;
  bool next() {
    this->handle.resume();
    return !this->handle.done();
  }
  T &value() { return this->handle.promise().current; }
};

template <class T> struct Task;

template <class T> struct Returning {
  T result{};
  std::exception_ptr error;
  std::coroutine_handle<> awaiter = std::noop_coroutine();
  struct Leave : std::suspend_always {
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Returning> self) noexcept {
      return self.promise().awaiter;
    }
  };
  Task<T> get_return_object() { return Task<T>(*this); }
  std::suspend_always initial_suspend() { return {}; }
  Leave final_suspend() noexcept { return {}; }
  void return_value(T value) { result = std::move(value); }
  void unhandled_exception() { error = std::current_exception(); }
};

template <class T> struct Task : Owner<Returning<T>> {
  using Owner<Returning<T>>::Owner;
  bool await_ready() { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiter) {
    this->handle.promise().awaiter = awaiter;
    return this->handle;
  }
  T await_resume() {
    if (this->handle.promise().error) std::rethrow_exception(this->handle.promise().error);
    return std::move(this->handle.promise().result);
  }
  T run() {
    this->handle.resume();
    return await_resume();
  }
};
