// A library with no debug information, and a program that declares its functions.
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
#else
int main(void)
{
	int six = area(&(struct box){ 2, 3 });

	greet("you", 0.5);
	return six - 6;
}
#endif
