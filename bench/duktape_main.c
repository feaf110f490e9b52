// A real program to trace: the Duktape JavaScript engine, built with duktape-dev's duktape.c.
// Usage: duktape [ROUNDS]. The default makes about 71 million calls, library calls included, and
// leaves by longjmp 800 times.
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

static const char script[] = "var sum = 0, table = {};"
			     "for (var i = 0; i < rounds; i++) {"
			     "  var key = 'k' + (i * 7919 % 5000);"
			     "  table[key] = JSON.parse(JSON.stringify({a: i, b: [key, i / 3]}));"
			     "  try {"
			     "    if (i % 50 == 0) throw new Error(key);"
			     "    sum += table[key].b[0].replace(/\\d/, 'x').length;"
			     "  } catch (e) { sum += e.message.length; }"
			     "}"
			     "sum + Object.keys(table).sort().length";

int main(int argc, char **argv)
{
	duk_context *js = duk_create_heap_default();

	duk_push_int(js, argc > 1 ? atoi(argv[1]) : 40000);
	duk_put_global_string(js, "rounds");
	duk_eval_string(js, script);
	printf("checksum %d\n", duk_get_int(js, -1));
	duk_destroy_heap(js);
	return 0;
}
