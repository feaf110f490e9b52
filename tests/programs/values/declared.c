// A library, a program that declares its functions, and one that opens it.
#include <dlfcn.h>

struct box {
	int width, height;
};

int area(const struct box *box);
void greet(const char *whom, double warmth);

#ifdef LIBRARY
int area(const struct box *box)
{
	return box->width * box->height;
}

void greet(const char *whom, double warmth)
{
}
#elif defined(OPENER)
int main(int count, char **arguments)
{
	void *library = dlopen(arguments[count - 1], RTLD_NOW);

	return ((typeof(&area))dlsym(library, "area"))(&(struct box){ 4, 5 }) - 20;
}
#else
int main(void)
{
	int six = area(&(struct box){ 2, 3 });

	greet("you", 0.5);
	return six - 6;
}
#endif
