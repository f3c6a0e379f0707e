/* Calls, tables, strings and garbage in Lua's interpreter. */
#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end\n"
    "local nodes = 0\n"
    "for _ = 1, 40 do nodes = nodes + size(tree(14)) end\n"
    "local state, words, counts = 1, {}, {}\n"
    "for i = 1, 200000 do\n"
    "  state = (state * 1103515245 + 12345) % 2147483648\n"
    "  words[i] = string.format('%x', state // 65536)\n"
    "end\n"
    "table.sort(words)\n"
    "for word in table.concat(words, ' '):gmatch('%a%w+') do counts[#word] = (counts[#word] or 0) + 1 end\n"
    "local steps = 0\n"
    "for start = 1, 100000 do\n"
    "  local n = start\n"
    "  while n > 1 do n = n % 2 == 0 and n // 2 or 3 * n + 1; steps = steps + 1 end\n"
    "end\n"
    "print(nodes, words[100000], counts[3], steps)\n";

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  if (luaL_dostring(lua, script)) {
    fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    return 1;
  }
  lua_close(lua);
}
