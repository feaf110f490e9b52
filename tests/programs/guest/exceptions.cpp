#include "scenario.h"

#include <exception>
#include <new>
#include <pthread.h>
#include <semaphore.h>
#include <stdexcept>
#include <vector>

static sem_t ready;

TRACED void release(int value)
{
	printf("release %d\n", value);
}

TRACED void after(int value)
{
	printf("after %d\n", value);
}

struct Held {
	int value;
	UNTRACED __attribute__((always_inline)) ~Held()
	{
		release(value);
	}
};

TRACED void fail(int value)
{
	throw value;
}

TRACED void jump_to_fail(int value)
{
	fail(value);
}

TRACED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		jump_to_fail(7);
	STAY();
}

TRACED void hold(int value)
{
	Held held{ value };

	descend(2);
}

// expect: deep>descend=3 descend>descend=3600 descend>jump_to_fail=3 jump_to_fail>fail=3
// expect: deep>after=6
SCENARIO(deep)
{
	for (int i = 0; i < 3; i++) {
		try {
			descend(1200);
		} catch (int value) {
			after(value);
		}
		after(i);
	}
}

TRACED void pass_on(void)
{
	try {
		hold(1);
	} catch (...) {
		after(0);
		throw;
	}
}

// expect: rethrown>pass_on=2 pass_on>hold=2 hold>release=2 pass_on>after=2 rethrown>after=2 fail=2
SCENARIO(rethrown)
{
	for (int i = 0; i < 2; i++) {
		try {
			pass_on();
		} catch (int value) {
			after(value);
		}
	}
}

TRACED void throw_again(std::exception_ptr error)
{
	std::rethrow_exception(error);
}

// expect: stored>hold=1 stored>throw_again=3 stored>after=3 hold>release=1
SCENARIO(stored)
{
	std::exception_ptr error;

	try {
		hold(1);
	} catch (...) {
		error = std::current_exception();
	}
	for (int i = 0; i < 3; i++) {
		try {
			throw_again(error);
		} catch (int value) {
			after(value);
		}
	}
}

TRACED void catch_inside(void)
{
	try {
		fail(1);
	} catch (int value) {
		after(value);
	}
}

TRACED void unwind_twice(void)
{
	struct Catcher {
		UNTRACED ~Catcher()
		{
			catch_inside();
		}
	} catcher;

	hold(2);
}

// expect: unwind_twice>catch_inside=1 catch_inside>after=1 during_cleanup>after=1
// expect: during_cleanup>unwind_twice=1 unwind_twice>hold=1 fail=2
SCENARIO(during_cleanup)
{
	try {
		unwind_twice();
	} catch (int value) {
		after(value);
	}
}

TRACED int compare(const void *, const void *)
{
	throw std::runtime_error("compare");
}

TRACED void provoke(int way)
{
	std::vector<int> pair(2);

	if (way == 0)
		qsort(pair.data(), 2, sizeof(int), compare);
	if (way == 1)
		printf("%d", pair.at(5));
	printf("%p", operator new(-1UL / (way + 1)));
}

// expect: from_libraries>provoke=3 provoke>compare=1 from_libraries>after=3
SCENARIO(from_libraries)
{
	for (int way = 0; way < 3; way++) {
		try {
			provoke(way);
		} catch (const std::exception &error) {
			after(strlen(error.what()));
		}
	}
}

TRACED void last_words(void)
{
	_exit(puts("terminated") > 0 ? 5 : 6);
}

// expect: uncaught>descend=1 descend>descend=2 fail=1 fail>last_words=1
SCENARIO(uncaught)
{
	std::set_terminate(last_words);
	descend(2);
}

TRACED void *throw_often(void *)
{
	for (int i = 0; i < 2000; i++) {
		try {
			descend(3);
		} catch (int) {
		}
	}
	return nullptr;
}

// expect: >throw_often=3 throw_often>descend=6000 descend>descend=18000 fail=6000
SCENARIO(in_threads)
{
	pthread_t threads[3];

	for (auto &thread : threads)
		pthread_create(&thread, nullptr, throw_often, nullptr);
	for (auto thread : threads)
		pthread_join(thread, nullptr);
}

TRACED void at_key_end(void *)
{
	puts("key");
}

TRACED void at_thread_end(void)
{
	puts("thread_local");
}

TRACED void end_thread(void *how)
{
	Held held{ 2 };

	if (how)
		pthread_exit(how);
	sem_post(&ready);
	for (;;)
		pause();
}

TRACED void *ending_thread(void *how)
{
	static thread_local struct Local {
		UNTRACED ~Local()
		{
			at_thread_end();
		}
	} local;
	Held held{ 1 };
	pthread_key_t key;

	pthread_key_create(&key, at_key_end);
	pthread_setspecific(key, &local);
	end_thread(how);
	return nullptr;
}

// expect: >ending_thread=4 ending_thread>end_thread=4 end_thread>release=4 ending_thread>release=4
// expect: >at_key_end=4 >at_thread_end=4
SCENARIO(threads_end)
{
	for (long i = 0; i < 4; i++) {
		pthread_t thread;
		void *result;

		pthread_create(&thread, nullptr, ending_thread, (void *)(i % 2));
		if (i % 2 == 0) {
			sem_wait(&ready);
			pthread_cancel(thread);
		}
		pthread_join(thread, &result);
		printf("%p\n", result);
	}
}
