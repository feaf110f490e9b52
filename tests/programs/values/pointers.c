// Pointers, good and bad. With an argument, another thread keeps taking memory away meanwhile.
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "expect.h"

enum { PAGE = 4096, LONG_STRING = 300000 };

struct node {
	int key;
	const char *name;
	struct node *next;
};

static struct node last = { 2, "last", NULL };
static char *flickering;
static atomic_bool done;

TRACED void text(const char *string)
{
	USE(string);
}

TRACED void long_text(const char *string)
{
	USE(string);
}

TRACED void flicker(const char *string, const struct node *node)
{
	USE(string, node);
}

TRACED struct node *visit(struct node *node)
{
	return node == &last ? NULL : &last;
}

TRACED void deep(double skipped, int *number, char **strings, void *untyped, long d, long e, long f,
		 struct node *on_stack)
{
	USE(skipped, number, strings, untyped, d, e, f, on_stack);
}

static void *keep_protecting(void *unused)
{
	for (int turn = 0; !done; turn++)
		mprotect(flickering, PAGE, turn % 2 ? PROT_READ : PROT_NONE);
	return unused;
}

static void show_unreadable(char *pointer)
{
	text(pointer);
	visit((struct node *)pointer);
	printf("text(<%p>);\nvisit(<%p>) = &node{key = 2, name = \"last\", next = 0};\n", pointer,
	       pointer);
}

int main(int count, char **arguments)
{
	char *pages =
		mmap(NULL, 5 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *beyond_file = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
	char *string = calloc(LONG_STRING + 1, 1), *words[] = { "first", NULL };
	struct node first = { 1, (char *)8, &last };
	int number = -5;
	pthread_t thread;

	flickering = pages + 4 * PAGE;
	if (count > 1)
		pthread_create(&thread, NULL, keep_protecting, arguments);
	mprotect(pages + 2 * PAGE, PAGE, PROT_NONE);
	errno = EDOM;
	EXPECT(text(strcpy(pages + PAGE - 3, "across")), "text(\"across\");");
	EXPECT(text(strcpy(pages + 2 * PAGE - 4, "end")), "text(\"end\");");
	EXPECT(text(memcpy(pages + 2 * PAGE - 4, "open", 4)), "text(\"open\"...);");
	errno = EDOM;
	text((char *)1);
	if (errno != EDOM)
		return 1;
	puts("text(<0x1>);");
	show_unreadable(pages + 2 * PAGE);
	show_unreadable(beyond_file);
	show_unreadable((char *)-1);
	show_unreadable((char *)0x8000000000000000);
	EXPECT(visit(&first), "visit(&node{key = 1, name = <0x8>, next = &last}) = "
			      "&node{key = 2, name = \"last\", next = 0};");
	EXPECT(visit(&last), "visit(&node{key = 2, name = \"last\", next = 0}) = 0;");
	EXPECT(deep(0, &number, words, &last, 4, 5, 6, &last),
	       "deep(&-5, &\"first\", &last, &node{key = 2, name = \"last\", next = 0});");

	for (int i = 0; i < LONG_STRING; i++)
		string[i] = (char)('a' + i % 26);
	for (int length = 1; length <= LONG_STRING; length += length < 600 ? 1 : length)
		long_text(string + LONG_STRING - length);
	for (int i = 0; i < 5000 && count > 1; i++)
		flicker(flickering, (struct node *)flickering);
	done = true;
	return 0;
}
