// Names that differ between the styles of --demangle.
namespace shop
{
struct Till {
	Till()
	{
	}
	~Till()
	{
	}
	void ring(int)
	{
	}
	void ring(const char *, double)
	{
	}
	int operator[](int index)
	{
		return index;
	}
	void operator()()
	{
	}
};

template <typename Item> void wrap(Item)
{
}
} // namespace shop

int main()
{
	shop::Till till;

	till.ring(1);
	till.ring("a", 2);
	till();
	shop::wrap('x');
	delete new int;
	return till[0];
}
