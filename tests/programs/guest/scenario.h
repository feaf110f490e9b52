// For a sample that holds several scenarios. Its first argument names the one to run.
#pragma once

#include "sample.h"

struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(name)                                                         \
	TRACED void name(void);                                                \
	static struct scenario name##_row                                      \
		__attribute__((used, section("scenarios"))) = { #name, name }; \
	void name(void)

extern struct scenario __start_scenarios[], __stop_scenarios[];
static char **arguments;

// For a count that only the run can tell.
UNTRACED static inline void expect_calls(const char *name, long count)
{
	FILE *file = fopen("expected", "a");

	fprintf(file, "%s=%ld\n", name, count);
	fclose(file);
}

UNTRACED __attribute__((noreturn)) static inline void skip(const char *lacking)
{
	printf("this machine lacks %s\n", lacking);
	exit(77);
}

int main(int count, char **words)
{
	arguments = words;
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (struct scenario *each = __start_scenarios; each < __stop_scenarios; each++) {
		if (count > 1 && !strcmp(each->name, words[1])) {
			each->run();
			return 0;
		}
	}
	return 98;
}
