// C++ passes a class by its address if copying it takes code. Each call prints the line that replay
// must show.
#include <string>

#include "expect.h"

enum class Mode : char { Fast, Slow };

struct Empty {};

struct Plain {
	Plain(int n) : n(n)
	{
	}
	Plain(const Plain &) = default;
	~Plain() = default;
	static int count;
	int n;
};

struct Owner {
	~Owner()
	{
		n = 0;
	}
	volatile int n;
};

struct Copier {
	Copier(int n) : n(n)
	{
	}
	Copier(const Copier &other) : n(other.n)
	{
	}
	int n;
};

struct Holder : Empty {
	Owner owner;
};

struct Shape {
	virtual int area() const
	{
		return sides;
	}
	int sides = 4;
};

struct Named : Plain {
	std::string name;
};

Shape square;

struct Counter {
	TRACED int add(int amount)
	{
		return total += amount;
	}
	int total = 1;
} counter;

TRACED Plain in_registers(Empty empty, Plain plain, Mode mode)
{
	USE(empty, mode);
	return plain;
}

TRACED Copier by_address(Owner owner, Copier copier, Holder holder, Shape shape, int last)
{
	USE(&owner, &holder, &shape, last);
	return copier;
}

TRACED std::string strings(std::string value, const std::string &reference, const Shape &other)
{
	USE(reference, other);
	return value;
}

TRACED int derived(Named named)
{
	return named.n;
}

template <typename... Types> TRACED int packed(Types... values)
{
	return sizeof...(values);
}

int main()
{
	EXPECT(in_registers({}, 3, Mode::Slow),
	       "in_registers(Empty{}, Plain{n = 3}, Slow) = Plain{n = 3};");
	EXPECT(by_address({ 1 }, 2, { {}, { 3 } }, {}, 5),
	       "by_address(Owner{n = 1}, Copier{n = 2}, Holder{owner = Owner{n = 3}}, "
	       "Shape{sides = 4}, 5) = Copier{n = 2};");
	EXPECT(strings(std::string("a\0b", 3), "too long to be stored inside", square),
	       "strings(\"a\\0b\"s, \"too long to be stored inside\"s, &square) = \"a\\0b\"s;");
	EXPECT(derived({ 6, "seven" }), "derived(Named{Plain{n = 6}, name = \"seven\"s}) = 6;");
	EXPECT(counter.add(2), "Counter::add(&counter, 2) = 3;");
	EXPECT(packed(1, 2.5, 'c'), "packed(1, 2.500000, 'c') = 3;");
	return 0;
}
