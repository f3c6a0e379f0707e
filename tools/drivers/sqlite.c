/* Inserts, indexes, joins and sorts in a database in memory. */
#include <stdio.h>

#include "sqlite3.h"

static const char statements[] =
    "create table orders(id integer primary key, customer, item, price);"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 250000)"
    "  insert into orders select i, i * 7919 % 5003, 'item ' || (i * 104729 % 9973), i * 31 % 1000 from n;"
    "create index by_item on orders(item, price);"
    "select count(*), sum(total) from (select sum(price) total from orders group by customer);"
    "select count(*) from orders a join orders b on a.item = b.item and a.price < b.price where a.id % 4 = 0;"
    "update orders set price = price + 1 where item like '%77%';"
    "select item, max(price), avg(price) from orders group by item order by 3 desc, 1 limit 3;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? ' ' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  char *error = "cannot open a database";
  if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, statements, print_row, NULL, &error)) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  return sqlite3_close(database);
}
