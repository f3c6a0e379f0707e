// Builds, prints, parses and compares documents, as text and as CBOR.
#include <cstdio>
#include <nlohmann/json.hpp>

using nlohmann::json;

int main() {
  json people = json::array();
  for (int i = 0; i < 20000; i++) {
    json address = {{"street", "Road " + std::to_string(i * 7 % 991)}, {"floor", i % 12}};
    people.push_back({{"id", i}, {"height", 1.5 + i % 50 / 100.0}, {"address", address}, {"tags", {"a\n", i % 3 == 0}}});
  }
  size_t bytes = 0, changes = 0;
  for (int round = 0; round < 4; round++) {
    std::string text = people.dump(round);
    json copy = json::from_cbor(json::to_cbor(json::parse(text)));
    copy[round * 100]["address"]["floor"] = nullptr;
    bytes += text.size();
    changes += json::diff(people, copy).size();
  }
  std::printf("%zu %zu\n", bytes, changes);
}
