// Leans on the standard library's templates, so that a short source gives a large module with exceptions.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <regex>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

struct Square : Shape {
  double side;
  explicit Square(double side) : side(side) {
    if (side < 0) throw std::invalid_argument("negative side " + std::to_string(side));
  }
  double area() const override { return side * side; }
};

int main() {
  const std::string text = "ash 12, birch 7, cedar -3, ash 5, elm 40, birch 1";
  const std::regex entry(R"(([a-z]+) (-?\d+))");
  std::map<std::string, std::vector<std::unique_ptr<Shape>>> boards;
  for (auto match = std::sregex_iterator(text.begin(), text.end(), entry); match != std::sregex_iterator(); ++match) {
    try {
      boards[(*match)[1]].push_back(std::make_unique<Square>(std::stoi((*match)[2])));
    } catch (const std::exception &error) {
      std::printf("skipped: %s\n", error.what());
    }
  }
  std::function<double(double, const std::unique_ptr<Shape> &)> add = [](double sum, const auto &shape) {
    return sum + shape->area();
  };
  for (const auto &[wood, shapes] : boards)
    std::printf("%s %.1f\n", wood.c_str(), std::accumulate(shapes.begin(), shapes.end(), 0.0, add));

  std::unordered_map<unsigned, int> counts;
  for (unsigned state = 1, step = 0; step < 5000; ++step) ++counts[(state = state * 1664525 + 1013904223) >> 27];
  std::vector<std::pair<unsigned, int>> sorted(counts.begin(), counts.end());
  std::sort(sorted.begin(), sorted.end());
  for (auto [bucket, count] : sorted) std::printf("%u:%d\n", bucket, count);
}
