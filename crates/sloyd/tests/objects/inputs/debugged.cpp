namespace shapes {
enum class Kind : unsigned char { Flat = 200 };
struct Base { virtual ~Base() {} int id = 3; };
template <class T, int N, class... Rest> struct Box : virtual Base {
  static const int sides = -2;
  static long made;
  T items[N] = {4, 5};
  Kind kind = Kind::Flat;
  [[gnu::noinline]] T total(const T &start) const { return start + items[0] + items[1]; }
};
template <class T, int N, class... Rest> long Box<T, N, Rest...>::made = 12;
}
using namespace shapes;
int Base::*member = &Base::id;

int main() {
  Box<short, 2, char> box;
  return box.total(box.made) + box.sides != 19;
}
