// Generators that feed each other, recurse, hold containers, and are dropped half way.
#include "tasks.h"
#include <map>
#include <memory>
#include <string>
#include <vector>

Generator<int> count_from(int first) {
  for (int number = first;; number++) co_yield number;
}

Generator<int> without_multiples(Generator<int> source, int prime) {
  while (source.next())
    if (source.value() % prime) co_yield source.value();
}

struct Tree {
  std::string name;
  std::unique_ptr<Tree> left, right;

  Generator<std::string> names(std::string indent) const {
    if (left)
      for (auto inner = left->names(indent + "<"); inner.next();) co_yield inner.value();
    co_yield indent + name;
    if (right)
      for (auto inner = right->names(indent + ">"); inner.next();) co_yield inner.value();
  }
};

std::unique_ptr<Tree> grow(int low, int high) {
  if (low > high) return nullptr;
  int middle = (low + high) / 2;
  return std::make_unique<Tree>("a name that is too long to be inline, " + std::to_string(middle), grow(low, middle - 1),
                                grow(middle + 1, high));
}

struct Matrix {
  long cells[2][2];
};

// The parameter is `byval`.
Generator<long> powers(Matrix step) {
  Matrix now = step;
  for (int round = 0; round < 12; round++) {
    co_yield now.cells[0][1];
    Matrix next{};
    for (int i = 0; i < 2; i++)
      for (int j = 0; j < 2; j++)
        for (int k = 0; k < 2; k++) next.cells[i][j] += now.cells[i][k] * step.cells[k][j];
    now = next;
  }
}

int main() {
  auto sieve = std::make_unique<Generator<int>>(count_from(2));
  for (int found = 0; found < 12 && sieve->next(); found++) {
    int prime = sieve->value();
    printf("%d ", prime);
    sieve = std::make_unique<Generator<int>>(without_multiples(std::move(*sieve), prime));
  }
  puts("");

  auto tree = grow(1, 9);
  auto names = tree->names("");
  for (int shown = 0; shown < 6 && names.next(); shown++) puts(names.value().c_str());

  for (auto fibonacci = powers({{{1, 1}, {1, 0}}}); fibonacci.next();) printf("%ld ", fibonacci.value());
  puts("");

  auto running = [](std::map<std::string, double> prices) -> Generator<double> {
    std::vector<double> seen;
    for (auto &[name, price] : prices) {
      seen.push_back(price * name.size());
      double sum = 0;
      for (double each : seen) sum += each;
      co_yield sum;
    }
  };
  for (auto sums = running({{"fig", 1.5}, {"apple", 0.25}, {"plum", 4}}); sums.next();) printf("%g ", sums.value());
  puts("");
}
