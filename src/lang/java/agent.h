// The Java agent. Its C half is a JVMTI agent. It hands each class that is loaded to its Java half,
// which puts calls to java.lang.CallsightHooks into the methods, and those come back to calls.c.
// The JVM's own method events would be simpler, but they switch its compilers off.
#pragma once

#include <jvmti.h>

#include "lang/hooks.h"

// What is said of a call, as CallsightHooks and Recorder have it.
enum { SELECTS = 1, DELEGATES = 2, EXCLUDES = 4, NAMED = 16, HIDDEN = 32 };

struct java_agent {
	JavaVM *machine;
	jvmtiEnv *tool;
	unsigned release; // 17 for Java 17
	_Atomic uint32_t samplings; // how often allocations have been switched on
	jclass agent_class, hooks_class;
};

extern struct java_agent java;

struct java_thread {
	bool is_busy; // in the agent's own Java code, whose calls and objects are not the program's
	uint32_t last_token;
	uint32_t samplings; // that it has caught up with
	// See calls.c.
	struct {
		uint32_t token;
		jint height;
		jmethodID method;
	} constructor;
};

extern HOOK_THREAD_LOCAL struct java_thread java_thread;

// Clears a pending exception, and says whether there was one.
static inline bool java_threw(JNIEnv *env)
{
	bool threw = (*env)->ExceptionCheck(env);

	if (threw)
		(*env)->ExceptionClear(env);
	return threw;
}

static inline void java_free(void *from_tool)
{
	(*java.tool)->Deallocate(java.tool, from_tool);
}

static inline bool java_switch_event(jvmtiEvent event, bool on)
{
	return !(*java.tool)
			->SetEventNotificationMode(java.tool, on ? JVMTI_ENABLE : JVMTI_DISABLE,
						   event, NULL);
}

// natives.c
bool natives_register(JNIEnv *env);

// names.c
// Turns the JVM's modified UTF-8 into the real thing, in place.
void java_mend_text(char *text);
void java_spell_type(const char *signature, char *name, size_t size);

// busy_threads.c
// Takes out of the list the classes that a computing thread has a call in. Gives how many are left.
jint busy_threads_spare(JNIEnv *env, jclass *classes, jint count);
void busy_threads_warn(JNIEnv *env);

// calls.c
void JNICALL calls_bind_hooks(JNIEnv *env, jclass recorder);

// changed.c
void changed_start(void);
// After a name that is NULL, or for which there is no memory, the list is not complete.
void changed_add(const char *name);
bool changed_is_complete(void);
// Gives their number. changed_has() knows only those that were there by then.
size_t changed_sort(void);
bool changed_has(const char *name);
void changed_forget(void);

// classes.c
bool classes_define_agent(JNIEnv *env);
bool classes_start(JNIEnv *env);
void classes_restore(JNIEnv *env);
void JNICALL classes_on_load(jvmtiEnv *tool, JNIEnv *env, jclass redefined, jobject loader,
			     const char *name, jobject domain, jint size,
			     const unsigned char *bytes, jint *new_size, unsigned char **new_bytes);

// allocations.c
bool allocations_start(JNIEnv *env, bool is_late);
// For a thread that was there before they were started.
void allocations_catch_up(JNIEnv *env);
void allocations_stop(void);
void JNICALL allocations_on_object(jvmtiEnv *tool, JNIEnv *env, jthread thread, jobject object,
				   jclass type, jlong size);

// virtual_threads.c
void virtual_threads_follow(JNIEnv *env, bool on);
