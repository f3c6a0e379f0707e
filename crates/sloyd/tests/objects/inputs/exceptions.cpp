// Compiled twice, once with SECOND defined, so that the linker has to drop comdats with their tables.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

struct Noisy {
  const char *name;
  ~Noisy() { std::printf("~%s ", name); }
};

[[gnu::noinline]] inline void raise(int kind) {
  Noisy noisy{"raise"};
  switch (kind) {
  case 0: throw 5;
  case 1: throw std::out_of_range("far");
  case 2: throw 2.5;
  case 3: throw std::string("text");
  case 4: std::printf("calm "); break;
  case 5: (void)std::vector<int>(2).at(9);
  }
}

template <class Caught> [[gnu::noinline]] int catches(int kind) {
  Noisy noisy{"catches"};
  try {
    raise(kind);
  } catch (const Caught &) {
    return 1;
  } catch (int number) {
    std::printf("again ");
    throw number + 1;
  }
  return 0;
}

int second(int kind);

#ifdef SECOND
namespace { struct Local {}; }

int second(int kind) {
  try {
    if (kind == 4) throw Local();
    return catches<std::exception>(kind);
  } catch (Local) {
    return 7;
  } catch (...) {
    return 8;
  }
}
#else
int main() {
  std::map<std::string, int> results;
  for (int kind = 0; kind < 6; kind++) {
    int &result = results[std::to_string(kind)];
    try {
      result = catches<std::exception>(kind);
    } catch (int number) {
      result = number;
    } catch (const std::string &text) {
      result = text.size();
    } catch (...) {
      result = -1;
    }
    std::printf("= %d", result);
    std::printf(", %d\n", second(kind));
  }
}
#endif
