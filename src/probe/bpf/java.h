// Works out an object's size from its class, for a JVM whose probe gives a wrong one.
#pragma once

#include "probe/bpf/state.h"

#define JAVA config.java

// A class's "layout helper" is the size of its instances, or for an array is negative and packs the
// size of the header and the shift of an element. With this bit only the JVM's own code allocates,
// and that gives the true size.
enum { JAVA_SLOW_PATH = 1, JAVA_HEADER_SHIFT = 16, JAVA_CLASS_OFFSET = 8 };

static __always_inline __u64 java_size(__u64 object, __s32 helper, __u64 given_words)
{
	if (helper >= 0)
		return helper & JAVA_SLOW_PATH ? given_words * sizeof(__u64) : (__u64)helper;

	__u64 length = user_int(object + JAVA_CLASS_OFFSET + (JAVA.has_narrow_classes ? 4 : 8));
	__u64 size = (helper >> JAVA_HEADER_SHIFT & 0xff) + (length << (helper & 0x3f));

	return (size + JAVA.alignment - 1) & -(__u64)JAVA.alignment;
}

static __always_inline __u64 java_object_size(__u64 object, __u64 given_words)
{
	__u64 class = user_word(object + JAVA_CLASS_OFFSET);

	if (JAVA.has_narrow_classes)
		class = JAVA.class_base + ((__u64)(__u32) class << JAVA.class_shift);
	return java_size(object, user_int(class + JAVA.class_helper), given_words);
}
