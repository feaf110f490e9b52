#include "../guest/sample.h"

TRACED long plug_inner(long v)
{
	return v * 3;
}
long plug_entry(long v)
{
	return plug_inner(v) + 2;
}
